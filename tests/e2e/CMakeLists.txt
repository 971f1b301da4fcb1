add_executable(e2e-tests
  harness/check.c harness/jobs.c harness/process.c harness/redis.c harness/world.c
  add.c check.c crashes.c embedded.c exec_input.c exec_output.c faults.c help.c lease.c
  leftovers.c logs.c placeholders.c pool_messages.c pool_mistakes.c queues.c quiet.c settings.c
  status.c stopping.c timeouts.c)
target_sources(e2e-tests PRIVATE
  harness/resources.c limits.c limits_cgroup.c limits_usage.c recycling.c)
target_sources(e2e-tests PRIVATE manual.c)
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

target_sources(e2e-tests PRIVATE
  harness/sandbox.c programs.c sandbox_advice.c sandbox_files.c sandbox_hosts.c
  sandbox_job_folders.c sandbox_network.c sandbox_privileges.c sandbox_processes.c
  sandbox_requests.c sandbox_secrets.c sandbox_tmpdir.c sandbox_variables.c sandbox_workplace.c
  template.c try.c)
set_property(SOURCE programs.c PROPERTY
             COMPILE_DEFINITIONS EXAMPLES_DIR="${PROJECT_SOURCE_DIR}/contrib/examples")

add_executable(sandbox-probe ../tools/sandbox_probe.c)
# LeakSanitizer needs ptrace, which a job is refused.
target_compile_options(sandbox-probe PRIVATE -fno-sanitize=all)
target_link_options(sandbox-probe PRIVATE -fno-sanitize=all)
add_executable(without ../tools/without.c)
target_link_libraries(without PRIVATE dep_seccomp)
add_dependencies(e2e-tests sandbox-probe without)

target_sources(e2e-tests PRIVATE
  harness/deploy.c harness/fleet.c
  reload.c reload_failures.c reload_proof.c reload_order.c reload_redis.c reload_settings.c
  upgrade.c upgrade_failures.c upgrade_inheritance.c upgrade_stopping.c
  control.c control_clients.c notify.c pid_1.c
  fleet_heartbeat.c fleet_records.c fleet_rollout.c
  deploy_soak.c)
