add_library(config STATIC address.c command.c config.c cpus.c envfile.c file.c grants.c layer.c
                          options.c routes.c schedules.c settings.c template.c units.c values.c vet.c)
target_link_libraries(config PUBLIC base PRIVATE dep_inih)
