add_library(service STATIC prepare.c service.c signals.c)
target_link_libraries(service PUBLIC pool)
