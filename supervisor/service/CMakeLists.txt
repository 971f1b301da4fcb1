add_library(service STATIC prepare.c secrets.c service.c signals.c trial.c)
target_link_libraries(service PUBLIC pool)
