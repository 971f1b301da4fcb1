add_library(sandbox STATIC caps.c cgroup.c children.c filter.c gauge.c launch.c plan.c policy.c
                           strays.c warden.c)
target_link_libraries(sandbox PUBLIC base PRIVATE dep_seccomp)

add_executable(bullpen-warden
  warden/duty.c warden/grants.c warden/landlock.c warden/main.c warden/mask.c warden/meter.c
  warden/orders.c warden/pen.c warden/scratch.c warden/template.c warden/tree.c warden/trouble.c
  warden/view.c)
target_link_libraries(bullpen-warden PRIVATE sandbox)
bullpen_program(bullpen-warden libexec/bullpen)
