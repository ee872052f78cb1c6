# cases/ is one MPI program of test cases. pmpi_test starts it, and programs/, under `copse run`.
file(GLOB cases CONFIGURE_DEPENDS cases/*.cpp)
add_executable(mpi_cases ${cases})
find_library(MPICH_FORTRAN_LIBRARY NAMES mpichfort mpifort REQUIRED)
target_link_libraries(mpi_cases PRIVATE test_support ${MPICH_FORTRAN_LIBRARY} MPICH::MPICH)

add_executable(footprint programs/footprint.cpp)
add_executable(one_sum programs/one_sum.c)
add_library(one_sum_module MODULE programs/one_sum.c)
foreach(program footprint one_sum one_sum_module)
  target_link_libraries(${program} PRIVATE MPICH::MPICH ${CMAKE_DL_LIBS})
endforeach()

add_executable(load_late programs/load_late.c)
target_link_libraries(load_late PRIVATE ${CMAKE_DL_LIBS})

add_library(other_mpi SHARED programs/other_mpi.c)
target_link_libraries(other_mpi PUBLIC MPICH::headers)
add_executable(one_sum_on_other_mpi programs/one_sum.c)
target_link_libraries(one_sum_on_other_mpi PRIVATE other_mpi)

add_library(one_sum_on_stub MODULE programs/one_sum.c programs/other_mpi.c)
target_link_libraries(one_sum_on_stub PRIVATE MPICH::headers)
target_compile_definitions(one_sum_on_stub PRIVATE PMPI_Init=stub_init)
target_link_options(one_sum_on_stub PRIVATE LINKER:-Bno-symbolic)
target_compile_options(one_sum_on_stub PRIVATE -fsemantic-interposition)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(pmpi_test ../support/main.cpp ${sources})
target_link_libraries(pmpi_test PRIVATE test_support)
foreach(suite "hard cases" calls start-up cluster)
  copse_test("pmpi: ${suite}" COMMAND pmpi_test "--test-suite=${suite}"
             ENVIRONMENT YIELD=$<TARGET_FILE:yield> ONE_SUM_MODULE=$<TARGET_FILE:one_sum_module>
                         ONE_SUM_ON_STUB=$<TARGET_FILE:one_sum_on_stub>
                         HOSTS=${PROJECT_SOURCE_DIR}/bench/hosts.sh)
endforeach()
set_tests_properties("pmpi: cluster" PROPERTIES SKIP_REGULAR_EXPRESSION "cannot make namespaces")
