add_library(redis STATIC client.c dial.c embedded.c link.c lookup.c redis.c request.c)
target_link_libraries(redis PUBLIC config dep_hiredis PRIVATE Threads::Threads)

add_executable(bullpen-keeper keeper.c)
bullpen_program(bullpen-keeper libexec/bullpen)
