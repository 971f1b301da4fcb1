add_subdirectory(cron)

add_library(queue STATIC
  backoff.c format.c outcome.c
  bullmq/ask.c bullmq/await.c bullmq/expiry.c bullmq/finish.c bullmq/format.c bullmq/inspect.c
  bullmq/job.c bullmq/locks.c bullmq/marker.c bullmq/outbox.c bullmq/produce.c bullmq/schedule.c
  bullmq/step.c bullmq/worker.c)
target_link_libraries(queue PUBLIC redis ipc PRIVATE cron dep_crypto)

# Defines `const struct script FORMAT_NAME_script`, from files of FORMAT/lua in the order given.
function(bullpen_script format name)
  list(TRANSFORM ARGN PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/${format}/lua/)
  list(TRANSFORM ARGN APPEND .lua)
  list(JOIN ARGN "|" parts)
  set(out ${PROJECT_BINARY_DIR}/lua/${format}_${name})
  add_custom_command(OUTPUT ${out}.c ${out}.lua DEPENDS embed.cmake ${ARGN} VERBATIM
    COMMAND ${CMAKE_COMMAND} -DNAME=${format}_${name}_script -DOUT=${out} -DPARTS=${parts}
            -P ${CMAKE_CURRENT_SOURCE_DIR}/embed.cmake)
  target_sources(queue PRIVATE ${out}.c)
endfunction()

set(keys common queue place flow remove)
set(producing create deduplicate produce)
bullpen_script(bullmq step ${keys} ${producing} guard worker promote schedule metrics running
                           finish entry stalled claim step)
bullpen_script(bullmq add ${keys} ${producing} add)
bullpen_script(bullmq expire ${keys} expire)
bullpen_script(bullmq renew renew)
bullpen_script(bullmq count count)
bullpen_script(bullmq peek peek)
