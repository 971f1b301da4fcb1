add_library(ipc STATIC inlet.c json.c json_check.c json_write.c lines.c message.c outlet.c socket.c)
target_link_libraries(ipc PUBLIC base PRIVATE dep_jsmn)
