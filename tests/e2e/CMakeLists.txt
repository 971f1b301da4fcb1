add_executable(e2e-tests
  harness/check.c harness/jobs.c harness/process.c harness/redis.c harness/world.c
  add.c check.c crashes.c embedded.c exec_input.c exec_output.c faults.c help.c lease.c
  leftovers.c logs.c placeholders.c pool_messages.c pool_mistakes.c queues.c quiet.c settings.c
  status.c stopping.c timeouts.c)
target_sources(e2e-tests PRIVATE
  harness/resources.c limits.c limits_cgroup.c limits_usage.c recycling.c)
target_compile_definitions(e2e-tests PRIVATE BUILD_DIR="${PROJECT_BINARY_DIR}"
                                             CMAKE_PROGRAM="${CMAKE_COMMAND}")
target_link_libraries(e2e-tests PRIVATE dep_criterion dep_hiredis)
set_target_properties(e2e-tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
add_dependencies(e2e-tests bullpen bullpen-keeper bullpen-warden)
add_test(NAME e2e COMMAND e2e-tests -j4)

# Never sanitized, which would change how much memory it takes.
add_executable(hog ../tools/hog.c)
target_compile_options(hog PRIVATE -fno-sanitize=all)
target_link_options(hog PRIVATE -fno-sanitize=all)
target_link_libraries(hog PRIVATE Threads::Threads)
add_dependencies(e2e-tests hog)
