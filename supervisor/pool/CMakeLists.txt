add_library(pool STATIC arguments.c attempt.c brief.c gate.c generation.c joblog.c life.c listen.c pool.c
                        processor.c program.c question.c result.c share.c slot.c verdict.c)
target_link_libraries(pool PUBLIC queue sandbox ipc)
