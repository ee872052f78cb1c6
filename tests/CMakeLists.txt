set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/bin)
# Tests spend longer being compiled than being run.
add_compile_options(-O1)
# Programs and libraries share a precompiled header, which must be compiled as they are.
set(CMAKE_POSITION_INDEPENDENT_CODE OFF)
add_compile_options(-fPIC)

add_library(test_support STATIC support/listener.cpp support/ranks.cpp support/seed.cpp)
target_include_directories(test_support PUBLIC .)
target_compile_definitions(test_support PUBLIC DOCTEST_CONFIG_SUPER_FAST_ASSERTS
                           DOCTEST_CONFIG_USE_STD_HEADERS)
target_link_libraries(test_support PUBLIC copse doctest::doctest nlohmann_json::nlohmann_json)
target_precompile_headers(test_support PRIVATE support/precompiled.hpp)

# Every test has a time limit and its name as a label, and finds the command and the test programs
# on its PATH. Tests run side by side, so one whose ranks spin must ask for PROCESSORS.
#
# With EACH_CASE, the command is a doctest program, and each of its cases is a test "NAME: TITLE".
# So a case that is skipped or crashes says nothing about the others.
function(copse_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test EACH_CASE "PROCESSORS;CONFIGURATIONS"
                        "COMMAND;ENVIRONMENT;PATH;LABELS")
  string(JOIN : path ${PROJECT_BINARY_DIR}/bin ${PROJECT_BINARY_DIR}/tests/bin ${test_PATH})
  set(path "PATH=path_list_prepend:${path}")
  # UCX_TLS keeps Debian's MPICH off the network.
  set(environment UCX_TLS=self,sm BUILD=${PROJECT_BINARY_DIR} ${test_ENVIRONMENT})
  set(labels ${name} ${test_LABELS})
  set(limits TIMEOUT 300 SKIP_RETURN_CODE 77)
  if(test_PROCESSORS)
    list(APPEND limits PROCESSORS ${test_PROCESSORS})
  endif()
  if(NOT test_EACH_CASE)
    add_test(NAME ${name} COMMAND ${test_COMMAND} CONFIGURATIONS ${test_CONFIGURATIONS})
    set_tests_properties(${name} PROPERTIES ${limits} LABELS "${labels}"
                         ENVIRONMENT "${environment}" ENVIRONMENT_MODIFICATION "${path}")
    return()
  endif()

  list(POP_FRONT test_COMMAND program)
  string(MAKE_C_IDENTIFIER "${name}" stem)
  set(script ${CMAKE_CURRENT_BINARY_DIR}/cases/${stem}.cmake)
  file(GENERATE OUTPUT ${script} CONTENT "
    if(NOT [[${test_CONFIGURATIONS}]] MATCHES . OR CTEST_CONFIGURATION_TYPE STREQUAL [[${test_CONFIGURATIONS}]])
      include([[${PROJECT_SOURCE_DIR}/tests/support/each_case.cmake]])
      add_each_case([[${name}]] [[$<TARGET_FILE:${program}>;${test_COMMAND}]])
      set_tests_properties(\${tests} PROPERTIES ${limits} LABELS [[${labels}]]
                           ENVIRONMENT [[${environment}]] ENVIRONMENT_MODIFICATION [[${path}]])
    endif()")
  set_property(DIRECTORY APPEND PROPERTY TEST_INCLUDE_FILES ${script})
endfunction()

# What the tests of several layers share.
set(trials api/job.cpp coll/trial.cpp halo/trial.cpp)
list(TRANSFORM trials PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
add_library(test_trials STATIC ${trials})
target_link_libraries(test_trials PUBLIC test_support)
target_compile_options(test_trials PRIVATE $<$<CONFIG:Release>:-O3>)
set_target_properties(test_trials PROPERTIES UNITY_BUILD OFF)

foreach(layer base datav trees profile node p2p launch gpu coll observe runtime halo ordering api
              analysis reporting tuning tools)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${layer}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/(plugins|emulator)/[^/]*$")
  list(REMOVE_ITEM sources ${trials})
  add_executable(${layer}_test support/main.cpp ${sources})
  target_link_libraries(${layer}_test PRIVATE test_trials)
  target_precompile_headers(${layer}_test REUSE_FROM test_support)
  copse_test(${layer} EACH_CASE COMMAND ${layer}_test --test-suite-exclude=algorithms,device,emulator)
endforeach()
foreach(layer analysis reporting tuning)
  target_link_libraries(${layer}_test PRIVATE copse_${layer})
endforeach()
target_link_libraries(coll_test PRIVATE copse_analysis)
foreach(layer datav gpu coll runtime)
  target_link_libraries(${layer}_test PRIVATE rapidcheck)
endforeach()

# The library takes the emulator for the CUDA module, if it finds it first.
set(emulator_folder ${CMAKE_CURRENT_BINARY_DIR}/emulator)
add_library(gpu_emulator MODULE gpu/emulator/module.cpp)
target_link_libraries(gpu_emulator PRIVATE copse)
target_include_directories(gpu_emulator PRIVATE .)
set_target_properties(gpu_emulator PROPERTIES OUTPUT_NAME copse-cuda
                      LIBRARY_OUTPUT_DIRECTORY ${emulator_folder})
copse_test("gpu: emulated" COMMAND gpu_test --test-suite=device,emulator
           ENVIRONMENT LD_LIBRARY_PATH=${emulator_folder})
set_tests_properties("gpu: emulated" PROPERTIES FAIL_REGULAR_EXPRESSION "there is no GPU")
copse_test("gpu: real" COMMAND gpu_test --test-suite=device)
set_tests_properties("gpu: real" PROPERTIES SKIP_REGULAR_EXPRESSION "there is no GPU")
if(NOT COPSE_HAS_CUDA)
  set_tests_properties("gpu: real" PROPERTIES DISABLED ON)
endif()

include(api/manual.cmake)
add_subdirectory(fuzz)

foreach(plugin old_plugin broken_plugin)
  add_library(${plugin} MODULE tools/plugins/${plugin}.cpp)
  target_include_directories(${plugin} PRIVATE ${PROJECT_SOURCE_DIR}/include)
  set_target_properties(${plugin} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
endforeach()

copse_test("p2p: provider tcp" EACH_CASE COMMAND p2p_test ENVIRONMENT COPSE_OFI_PROVIDER=tcp)

foreach(transport "shared memory" libfabric mixed)
  copse_test("algorithms: ${transport}" COMMAND coll_test "--test-case=${transport}"
             CONFIGURATIONS long LABELS long)
endforeach()

if(MPICH_VERSION VERSION_GREATER_EQUAL 4)
  add_subdirectory(pmpi)
  add_subdirectory(preload)
  add_subdirectory(verbs)
endif()
