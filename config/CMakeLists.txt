add_library(config STATIC address.c command.c config.c cpus.c file.c layer.c options.c settings.c
                          template.c units.c values.c)
target_link_libraries(config PUBLIC base PRIVATE dep_inih)
