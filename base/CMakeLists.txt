add_library(base STATIC buf.c clock.c error.c fd.c install.c log.c loop.c mem.c path.c
                        random.c slice.c text.c)
target_link_libraries(base PUBLIC dep_ev)
