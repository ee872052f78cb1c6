set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples)

add_executable(solver solver.cpp)
target_link_libraries(solver PRIVATE MPICH::MPICH)
