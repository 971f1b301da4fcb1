add_library(sandbox STATIC children.c launch.c plan.c strays.c warden.c)
target_link_libraries(sandbox PUBLIC base)

add_executable(bullpen-warden warden/main.c warden/scratch.c warden/tree.c)
target_link_libraries(bullpen-warden PRIVATE sandbox)
bullpen_program(bullpen-warden libexec/bullpen)
