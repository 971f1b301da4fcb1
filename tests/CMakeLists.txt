bullpen_dependency(dep_criterion libcriterion-dev criterion/criterion.h criterion)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
