add_library(pool STATIC
  account.c arguments.c arrivals.c roll.c attempt.c brief.c elf.c environment.c gate.c generation.c handler.c hint.c
  hook.c joblog.c life.c listen.c pool.c processor.c profile.c program.c question.c result.c share.c slot.c
  staff.c tally.c tenure.c verdict.c)
target_link_libraries(pool PUBLIC queue sandbox ipc)
