add_library(cron STATIC civil.c cron.c date.c draw.c pattern.c scan.c search.c tzif.c tzrule.c
                        zone.c)
target_link_libraries(cron PUBLIC base)
