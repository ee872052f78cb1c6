set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples)

add_library(both_ways MODULE both_ways.cpp)
target_include_directories(both_ways PRIVATE ${PROJECT_SOURCE_DIR}/include)

foreach(name pipeline graph_search heat)
  add_executable(${name} ${name}.cpp)
  target_link_libraries(${name} PRIVATE copse)
endforeach()

if(MPICH_FOUND)
  add_executable(ping_pong ping_pong.cpp)
  target_link_libraries(ping_pong PRIVATE copse MPICH::MPICH)
  foreach(name solver zoom)
    add_executable(${name} ${name}.cpp)
    target_link_libraries(${name} PRIVATE MPICH::MPICH)
    target_compile_options(${name} PRIVATE -g)  # for the profile's call sites
  endforeach()
endif()
