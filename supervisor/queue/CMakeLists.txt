add_subdirectory(cron)

add_library(queue STATIC
  backoff.c format.c outcome.c single.c fleet/beacon.c fleet/rollout.c fleet/roster.c
  bullmq/ask.c bullmq/await.c bullmq/expiry.c bullmq/finish.c bullmq/format.c bullmq/inspect.c
  bullmq/job.c bullmq/locks.c bullmq/marker.c bullmq/outbox.c bullmq/produce.c bullmq/schedule.c
  bullmq/step.c bullmq/worker.c)
target_link_libraries(queue PUBLIC redis ipc PRIVATE cron dep_crypto)

# Defines `const struct script FORMAT_NAME_script` for each name, from FORMAT/lua/NAME.lua.
function(bullpen_scripts format)
  set(folder ${CMAKE_CURRENT_SOURCE_DIR}/${format}/lua)
  file(GLOB modules CONFIGURE_DEPENDS ${folder}/*.lua)
  foreach(name IN LISTS ARGN)
    set(out ${PROJECT_BINARY_DIR}/lua/${format}_${name})
    add_custom_command(OUTPUT ${out}.c ${out}.lua DEPENDS embed.cmake ${modules} VERBATIM
      COMMAND ${CMAKE_COMMAND} -DNAME=${format}_${name}_script -DMAIN=${folder}/${name}.lua
              -DOUT=${out} -P ${CMAKE_CURRENT_SOURCE_DIR}/embed.cmake)
    target_sources(queue PRIVATE ${out}.c)
  endforeach()
endfunction()

bullpen_scripts(bullmq add count expire peek renew step)
bullpen_scripts(fleet beat rollout roster)
