add_executable(chaos-exec programs/exec.c programs/work.c)

add_library(chaos-handler MODULE programs/handler.c programs/work.c)
set_target_properties(chaos-handler PROPERTIES PREFIX ""
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests
                      INCLUDE_DIRECTORIES ${PROJECT_BINARY_DIR}/include)

add_executable(chaos-reaper programs/reaper.c ${PROJECT_SOURCE_DIR}/sandbox/children.c)
target_link_libraries(chaos-reaper PRIVATE base)
