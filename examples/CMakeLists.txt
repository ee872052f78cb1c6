set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples)

add_library(both_ways MODULE both_ways.cpp)
target_include_directories(both_ways PRIVATE ${PROJECT_SOURCE_DIR}/include)

if(MPICH_FOUND)
  add_executable(solver solver.cpp)
  target_link_libraries(solver PRIVATE MPICH::MPICH)
endif()
