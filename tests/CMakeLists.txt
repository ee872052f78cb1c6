set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/bin)
# Tests spend longer being compiled than being run.
add_compile_options(-O1)

add_library(test_support STATIC support/listener.cpp support/ranks.cpp)
target_include_directories(test_support PUBLIC .)
target_compile_definitions(test_support PUBLIC DOCTEST_CONFIG_SUPER_FAST_ASSERTS
                           DOCTEST_CONFIG_USE_STD_HEADERS)
target_link_libraries(test_support PUBLIC copse_analysis copse_reporting copse_tuning
                      doctest::doctest nlohmann_json::nlohmann_json)

# Every test has a time limit, and finds the command and the test programs on its PATH.
function(copse_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "" "" "COMMAND;ENVIRONMENT;CONFIGURATIONS;PATH")
  add_test(NAME ${name} COMMAND ${test_COMMAND} CONFIGURATIONS ${test_CONFIGURATIONS})
  string(JOIN : path ${PROJECT_BINARY_DIR}/bin ${PROJECT_BINARY_DIR}/tests/bin ${test_PATH})
  # UCX_TLS keeps Debian's MPICH off the network.
  set_tests_properties(${name} PROPERTIES
    TIMEOUT 300
    ENVIRONMENT "UCX_TLS=self,sm;BUILD=${PROJECT_BINARY_DIR};${test_ENVIRONMENT}"
    ENVIRONMENT_MODIFICATION "PATH=path_list_prepend:${path}")
endfunction()

foreach(layer base datav trees profile p2p coll analysis reporting tuning tools)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${layer}/*.cpp)
  list(FILTER sources EXCLUDE REGEX /plugins/[^/]*$)
  add_executable(${layer}_test support/main.cpp ${sources})
  target_link_libraries(${layer}_test PRIVATE test_support)
  copse_test(${layer} COMMAND ${layer}_test --test-suite-exclude=algorithms)
endforeach()
target_link_libraries(datav_test PRIVATE rapidcheck)
target_link_libraries(coll_test PRIVATE rapidcheck)

set_source_files_properties(coll/trial.cpp PROPERTIES COMPILE_OPTIONS -O3)

foreach(plugin old_plugin broken_plugin)
  add_library(${plugin} MODULE tools/plugins/${plugin}.cpp)
  target_include_directories(${plugin} PRIVATE ${PROJECT_SOURCE_DIR}/include)
  set_target_properties(${plugin} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
endforeach()

copse_test("p2p: provider tcp" COMMAND p2p_test ENVIRONMENT COPSE_OFI_PROVIDER=tcp)

foreach(transport "shared memory" libfabric mixed)
  copse_test("algorithms: ${transport}" COMMAND coll_test "--test-case=${transport}")
endforeach()

if(MPICH_FOUND)
  add_subdirectory(pmpi)
endif()
