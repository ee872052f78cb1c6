# Only Clang can link these, in the build that scripts/fuzz makes.
add_library(fuzz_main OBJECT EXCLUDE_FROM_ALL main.cpp)
target_include_directories(fuzz_main PUBLIC ..)
target_link_libraries(fuzz_main PUBLIC copse_reporting)
foreach(name config packets profile rules)
  add_executable(fuzz_${name} EXCLUDE_FROM_ALL ${name}.cpp)
  target_link_libraries(fuzz_${name} PRIVATE fuzz_main)
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
endforeach()
