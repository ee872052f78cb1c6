set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples)

add_library(both_ways MODULE both_ways.cpp)
target_include_directories(both_ways PRIVATE ${PROJECT_SOURCE_DIR}/include)

if(MPICH_FOUND)
  foreach(name solver zoom)
    add_executable(${name} ${name}.cpp)
    target_link_libraries(${name} PRIVATE MPICH::MPICH)
    target_compile_options(${name} PRIVATE -g)  # for the profile's call sites
  endforeach()
endif()
