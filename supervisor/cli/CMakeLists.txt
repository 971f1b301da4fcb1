add_executable(bullpen add.c check.c flags.c help.c main.c run.c status.c)
target_link_libraries(bullpen PRIVATE service)
bullpen_program(bullpen bin)
