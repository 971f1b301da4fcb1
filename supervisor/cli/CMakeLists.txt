add_executable(bullpen add.c check.c check_host.c check_links.c checklist.c ctl.c data.c flags.c
                       help.c main.c rollout.c run.c status.c try.c)
target_link_libraries(bullpen PRIVATE service)
bullpen_program(bullpen bin)
