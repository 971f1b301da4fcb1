add_executable(bullpen-c-runner attempt.c calls.c channel.c main.c template.c)
target_link_libraries(bullpen-c-runner PRIVATE ipc Threads::Threads ${CMAKE_DL_LIBS})
bullpen_program(bullpen-c-runner libexec/bullpen)

configure_file(bullpen.h ${PROJECT_BINARY_DIR}/include/bullpen.h COPYONLY)
install(FILES bullpen.h DESTINATION include)
