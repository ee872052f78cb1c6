# cases/ is one MPI program of test cases, and random/ another. pmpi_test starts them, and
# programs/, under `copse run`. Each MPI has its own builds of them, in a folder of its name.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(pmpi_test ../support/main.cpp ${sources})
target_link_libraries(pmpi_test PRIVATE test_support)
target_precompile_headers(pmpi_test REUSE_FROM test_support)

add_executable(load_late programs/load_late.c)
target_link_libraries(load_late PRIVATE ${CMAKE_DL_LIBS})

add_executable(survivor programs/survivor.c)
target_link_libraries(survivor PRIVATE MPICH::MPICH)

add_library(other_mpi SHARED programs/other_mpi.c)
target_link_libraries(other_mpi PUBLIC MPICH::headers)
add_executable(one_sum_on_other_mpi programs/one_sum.c)
target_link_libraries(one_sum_on_other_mpi PRIVATE other_mpi)

add_library(one_sum_on_stub MODULE programs/one_sum.c programs/other_mpi.c)
target_link_libraries(one_sum_on_stub PRIVATE MPICH::headers)
target_compile_definitions(one_sum_on_stub PRIVATE PMPI_Init=stub_init)
target_link_options(one_sum_on_stub PRIVATE LINKER:-Bno-symbolic)
target_compile_options(one_sum_on_stub PRIVATE -fsemantic-interposition)

add_library(fortran_tool MODULE programs/fortran_tool.c)
target_link_options(fortran_tool PRIVATE LINKER:-Bno-symbolic)
target_compile_options(fortran_tool PRIVATE -fsemantic-interposition)

add_library(mock_gpu SHARED programs/mock_gpu.c)
set_target_properties(mock_gpu PROPERTIES OUTPUT_NAME cuda SOVERSION 1)

find_program(GFORTRAN gfortran REQUIRED)
set(programs mpi_cases random_mpi counted_start every_call footprint on_gpu one_sum patient spawner talker
             with_api)
set(modules no_hooks one_sum_module send_tool tool tool_with_init)

# Compiles them once for a binary interface, as INTERFACE_NAME.
function(compile_for interface)
  function(compile name)
    file(GLOB sources CONFIGURE_DEPENDS ${ARGN})
    add_library(${interface}_${name} OBJECT EXCLUDE_FROM_ALL ${sources})
    target_link_libraries(${interface}_${name} PRIVATE ${interface}::headers test_support)
  endfunction()
  compile(mpi_cases cases/*.cpp)
  compile(random_mpi random/*.cpp)
  foreach(name counted_start every_call footprint no_hooks on_gpu one_sum patient send_tool
               spawner talker tool with_api)
    compile(${name} programs/${name}.c*)
  endforeach()
  foreach(name mpi_cases on_gpu random_mpi with_api)
    target_precompile_headers(${interface}_${name} REUSE_FROM test_support)
  endforeach()
  foreach(name patient talker)
    target_compile_options(${interface}_${name} PRIVATE -g -fno-inline)  # its lines are looked for
  endforeach()
  target_compile_definitions(${interface}_no_hooks PRIVATE _GNU_SOURCE)
  compile(one_sum_module programs/one_sum.c)
  compile(tool_with_init programs/tool.c)
  target_compile_definitions(${interface}_tool_with_init PRIVATE TAKES_INIT)
endfunction()

# For test_on: a program that is compiled with the MPI's own header, and has no Fortran library.
macro(add_c_program name source)
  add_executable(${name}_on_${mpi} EXCLUDE_FROM_ALL ${source})
  set_target_properties(${name}_on_${mpi} PROPERTIES OUTPUT_NAME ${name})
  target_include_directories(${name}_on_${mpi} SYSTEM PRIVATE ${arg_HEADERS})
  target_link_libraries(${name}_on_${mpi} PRIVATE ${arg_LIBRARIES} ${CMAKE_DL_LIBS})
  target_link_options(${name}_on_${mpi} PRIVATE LINKER:--allow-shlib-undefined)
  list(APPEND built ${name}_on_${mpi})
endmacro()

# Links them for one MPI, and adds the tests. `scripts/test` runs those with no CONFIGURATION, but
# for the LONG_SUITES among them. HEADERS are the folders of the MPI's headers and Fortran modules.
function(test_on mpi)
  cmake_parse_arguments(PARSE_ARGV 1 arg "LACKS_MPI_4;LACKS_PERSISTENT"
    "INTERFACE;LAUNCHER;CONFIGURATION"
    "HEADERS;LIBRARIES;FORTRAN_LIBRARIES;FORTRAN_FLAGS;BINDINGS;ENVIRONMENT;SUITES;LONG_SUITES")
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/${mpi})
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${folder})
  set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${folder})
  set(built copse_command pmpi_test yield both_ways fortran_tool load_late mock_gpu gpu_emulator)
  foreach(name IN LISTS programs modules)
    set(objects $<TARGET_OBJECTS:${arg_INTERFACE}_${name}>)
    if(name IN_LIST programs)
      add_executable(${name}_on_${mpi} EXCLUDE_FROM_ALL ${objects})
    else()
      add_library(${name}_on_${mpi} MODULE EXCLUDE_FROM_ALL ${objects})
    endif()
    set_target_properties(${name}_on_${mpi} PROPERTIES OUTPUT_NAME ${name})
    target_link_libraries(${name}_on_${mpi} PRIVATE test_support ${arg_FORTRAN_LIBRARIES}
                          ${arg_LIBRARIES} ${CMAKE_DL_LIBS})
    # An MPI's own libraries may need a newer C++ runtime than the compiler's, and bring it.
    target_link_options(${name}_on_${mpi} PRIVATE LINKER:--allow-shlib-undefined)
    list(APPEND built ${name}_on_${mpi})
  endforeach()

  if(NOT arg_LACKS_MPI_4)
    add_c_program(sessions programs/sessions.c)
    list(APPEND arg_SUITES sessions)
  endif()

  list(TRANSFORM arg_HEADERS PREPEND -I OUTPUT_VARIABLE includes)
  list(GET arg_LIBRARIES 0 library)
  cmake_path(GET library PARENT_PATH libraries)
  set(fortran_programs arrays children collectives half messages mistake sums)
  if(arg_LACKS_PERSISTENT)
    list(REMOVE_ITEM fortran_programs arrays sums)
  endif()
  foreach(binding IN LISTS arg_BINDINGS)
    foreach(name IN LISTS fortran_programs)
      set(source ${CMAKE_CURRENT_SOURCE_DIR}/programs/${name}.F90)
      set(output ${folder}/${name}_${binding})
      set(kind "")
      if(name STREQUAL half)
        set(output ${folder}/lib${name}_${binding}.so)
        set(kind -shared -fPIC)
      endif()
      file(MAKE_DIRECTORY ${folder}/${binding})
      add_custom_command(OUTPUT ${output} DEPENDS ${source} programs/binding.inc
        COMMAND ${GFORTRAN} -g -w -fallow-argument-mismatch -ffree-line-length-none -DWITH_${binding} ${arg_FORTRAN_FLAGS}
                ${kind} -J${folder}/${binding} ${includes} -I${libraries} ${source} -o ${output}
                ${arg_FORTRAN_LIBRARIES} ${arg_LIBRARIES}
                -Wl,-rpath,${libraries},--allow-shlib-undefined)
      list(APPEND fortran_outputs ${output})
    endforeach()
  endforeach()
  if(arg_BINDINGS)
    foreach(name two_languages two_languages_pg)
      add_c_program(${name} programs/two_languages.c)
    endforeach()
    target_link_options(two_languages_pg_on_${mpi} PRIVATE -pg)
  endif()
  file(MAKE_DIRECTORY ${folder})
  add_custom_target(tests_on_${mpi} DEPENDS ${fortran_outputs})
  add_dependencies(tests_on_${mpi} ${built})

  list(JOIN arg_BINDINGS " " bindings)
  foreach(suite "hard cases" "every algorithm" memory calls fortran start-up company profile hangs random
                levels tune transport ${arg_SUITES})
    set(configuration ${arg_CONFIGURATION})
    set(label ${mpi})
    if(suite IN_LIST arg_LONG_SUITES)
      set(configuration long)
      set(label long)
    endif()
    # In these suites ranks spin without libyield, or are timed. The others mostly sleep or yield.
    set(processors 1)
    if(suite MATCHES "^(hard cases|memory|calls|fortran|tune)$")
      set(processors 2)
    endif()
    copse_test("${mpi}: ${suite}" EACH_CASE COMMAND pmpi_test "--test-suite=${suite}"
               CONFIGURATIONS ${configuration} LABELS ${label} PROCESSORS ${processors} PATH ${folder}
               ENVIRONMENT MPI=${mpi} "MPIEXEC=${arg_LAUNCHER}" PROGRAMS=${folder}
                           "BINDINGS=${bindings}" YIELD=$<TARGET_FILE:yield>
                           MOCK_GPU=$<TARGET_FILE:mock_gpu> EMULATOR=${emulator_folder}
                           FORTRAN_TOOL=$<TARGET_FILE:fortran_tool>
                           ONE_SUM_ON_STUB=$<TARGET_FILE:one_sum_on_stub>
                           SOURCE=${PROJECT_SOURCE_DIR} HOSTS=${PROJECT_SOURCE_DIR}/bench/hosts.sh
                           APPLICATIONS=${PROJECT_SOURCE_DIR}/tests/applications
                           FI_TCP_IFACE=lo FI_SOCKETS_IFACE=lo ${arg_ENVIRONMENT})
  endforeach()
endfunction()

compile_for(MPICH)
find_library(MPICH_FORTRAN_LIBRARY NAMES mpichfort mpifort REQUIRED)
test_on(mpich INTERFACE MPICH LAUNCHER ${MPICH_MPIEXEC} LIBRARIES ${MPICH_LIBRARY}
        FORTRAN_LIBRARIES ${MPICH_FORTRAN_LIBRARY} HEADERS ${MPICH_INCLUDE_DIR}
        BINDINGS mpif_h mpi mpi_f08 SUITES cluster faults links package strangers
        LONG_SUITES levels links memory profile hangs "every algorithm")
set_target_properties(tests_on_mpich PROPERTIES EXCLUDE_FROM_ALL FALSE)

# Those that scripts/mpis has fetched. Programs for MPICH need only be linked anew, which is as
# well: Intel's package has no headers, and MPICH 5's modules are for a newer gfortran.
set(mpis ${PROJECT_BINARY_DIR}/mpis)
function(test_on_relative mpi)
  if(EXISTS ${mpis}/${mpi}/conda-meta)
    test_on(${mpi} INTERFACE MPICH CONFIGURATION ${mpi} LAUNCHER ${mpis}/${mpi}/bin/mpiexec
            LIBRARIES ${mpis}/${mpi}/lib/libmpi.so FORTRAN_LIBRARIES ${mpis}/${mpi}/lib/libmpifort.so
            HEADERS ${MPICH_INCLUDE_DIR} ${ARGN})
  endif()
endfunction()
test_on_relative(mpich5 BINDINGS mpif_h mpi mpi_f08 SUITES python)
test_on_relative(mvapich BINDINGS mpif_h mpi mpi_f08)
# Its mpi_f08 is for Intel's compiler only.
set(intel_environment I_MPI_ROOT=${mpis}/intel I_MPI_FABRICS=shm I_MPI_THREAD_YIELD=2 I_MPI_PIN=0)
test_on_relative(intel BINDINGS mpif_h mpi ENVIRONMENT ${intel_environment})

set(CMAKE_EXPORT_COMPILE_COMMANDS OFF)  # what follows compiles the same sources, which are linted once

if(EXISTS ${mpis}/mpich3/conda-meta)
  add_library(MPICH3::headers INTERFACE IMPORTED)
  target_compile_options(MPICH3::headers INTERFACE -I${PROJECT_BINARY_DIR}/mpich3 -DMPICH_SKIP_MPICXX)
  file(COPY ${mpis}/mpich3/include/ DESTINATION ${PROJECT_BINARY_DIR}/mpich3 FILES_MATCHING PATTERN mpi*)
  compile_for(MPICH3)
  test_on(mpich3 INTERFACE MPICH3 CONFIGURATION mpich3 LAUNCHER ${mpis}/mpich3/bin/mpiexec
          LIBRARIES ${mpis}/mpich3/lib/libmpi.so FORTRAN_LIBRARIES ${mpis}/mpich3/lib/libmpifort.so
          HEADERS ${PROJECT_BINARY_DIR}/mpich3 BINDINGS mpif_h mpi LACKS_MPI_4 LACKS_PERSISTENT)
endif()

function(test_on_standard_abi mpi)
  if(EXISTS ${mpis}/${mpi}/conda-meta)
    test_on(${mpi}_abi INTERFACE MPIABI CONFIGURATION ${mpi}_abi LAUNCHER ${mpis}/${mpi}/bin/mpiexec
            LIBRARIES ${mpis}/${mpi}/lib/libmpi_abi.so HEADERS ${PROJECT_BINARY_DIR}/mpi_abi ${ARGN})
  endif()
endfunction()
if(MPIABI_FOUND)
  compile_for(MPIABI)
  test_on_standard_abi(mpich5)
  test_on_standard_abi(intel ENVIRONMENT ${intel_environment})
endif()

if(NOT OpenMPI_FOUND)
  return()
endif()

# Versions 4 and 5 have one binary interface, and share the compiled programs.
compile_for(OpenMPI)
function(test_on_open_mpi mpi launcher libraries)
  test_on(${mpi} INTERFACE OpenMPI CONFIGURATION ${mpi} BINDINGS mpif_h mpi mpi_f08
          LAUNCHER "${launcher} --allow-run-as-root --oversubscribe --bind-to none"
          LIBRARIES ${libraries}/libmpi.so
          FORTRAN_LIBRARIES ${libraries}/libmpi_usempif08.so ${libraries}/libmpi_usempi_ignore_tkr.so
                            ${libraries}/libmpi_mpifh.so
          ENVIRONMENT OMPI_MCA_pml=ob1 OMPI_MCA_btl_tcp_if_include=lo OMPI_MCA_osc=^ucx ${ARGN})
endfunction()

if(EXISTS ${mpis}/openmpi/conda-meta)
  test_on_open_mpi(openmpi ${mpis}/openmpi/bin/mpiexec ${mpis}/openmpi/lib
                   HEADERS ${mpis}/openmpi/include SUITES python ENVIRONMENT OMPI_MCA_btl=self,sm,tcp)
endif()

# Debian's, which has persistent collectives only as an extension.
set(debian /usr/lib/${CMAKE_LIBRARY_ARCHITECTURE})
if(EXISTS ${debian}/openmpi/lib/libmpi.so AND EXISTS /usr/bin/mpiexec.openmpi)
  foreach(name Allgatherv Allreduce Alltoallv Alltoallw Barrier Reduce_scatter Scatterv)
    list(APPEND extension_names -DMPI_${name}_init=MPIX_${name}_init)
  endforeach()
  test_on_open_mpi(openmpi4 /usr/bin/mpiexec.openmpi ${debian}/openmpi/lib LACKS_MPI_4
                   HEADERS ${debian}/openmpi/include ${debian}/fortran/gfortran-mod-15/openmpi
                   FORTRAN_FLAGS ${extension_names}
                   ENVIRONMENT OMPI_MCA_btl=self,vader,tcp OMPI_MCA_oob_tcp_if_include=lo)
endif()
