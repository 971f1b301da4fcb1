add_library(base STATIC buf.c clock.c error.c fd.c install.c log.c mem.c random.c slice.c text.c)
