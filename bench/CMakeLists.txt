set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)

if(COPSE_HAS_CUDA)
  add_executable(gpu_pack gpu_pack.cpp)
  target_link_libraries(gpu_pack PRIVATE copse CUDA::cudart_static)
  add_dependencies(gpu_pack copse-cuda)
endif()

add_library(counter MODULE applications/counter.c)
target_compile_definitions(counter PRIVATE _GNU_SOURCE)
target_link_libraries(counter PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(counter PROPERTIES EXCLUDE_FROM_ALL TRUE)

# scripts/applications links these with each case's own MPI. Here the compiler and the linter see them.
find_package(PkgConfig QUIET)
if(PkgConfig_FOUND)
  pkg_check_modules(APPLICATIONS QUIET IMPORTED_TARGET petsc hdf5-openmpi fftw3 ompi-c)
endif()
if(APPLICATIONS_FOUND)
  add_library(applications OBJECT EXCLUDE_FROM_ALL applications/fftw/fft3d.c applications/hdf5/snap.c
              applications/petsc/cg.c)
  target_link_libraries(applications PRIVATE PkgConfig::APPLICATIONS)
  set_target_properties(applications PROPERTIES UNITY_BUILD OFF)
endif()

if(NOT MPICH_FOUND)
  return()
endif()

add_library(yield MODULE yield.c)
target_link_libraries(yield PRIVATE ${CMAKE_DL_LIBS})
target_compile_options(yield PRIVATE -Wno-pedantic)  # it stores what dlsym returns as a function

add_executable(colltime colltime.c)
target_link_libraries(colltime PRIVATE MPICH::MPICH)

add_executable(requests requests.c)
target_link_libraries(requests PRIVATE MPICH::MPICH)

add_executable(wire EXCLUDE_FROM_ALL wire.cpp)
target_include_directories(wire SYSTEM PRIVATE ${LIBFABRIC_INCLUDE_DIR})
target_link_libraries(wire PRIVATE copse MPICH::MPICH CLI11::CLI11)

add_executable(calls calls.cpp)
target_link_libraries(calls PRIVATE MPICH::MPICH fmt::fmt)

foreach(name halos messages)
  add_executable(${name} EXCLUDE_FROM_ALL ${name}.cpp)
  target_link_libraries(${name} PRIVATE copse MPICH::MPICH)
endforeach()

# Those that are slow to compile are not part of `all`.
add_custom_target(benchmarks)
add_dependencies(benchmarks cells halos messages wire)

file(GLOB cells CONFIGURE_DEPENDS cells/*.cpp)
add_executable(cells EXCLUDE_FROM_ALL ${cells})
target_link_libraries(cells PRIVATE MPICH::MPICH)

set(open_mpi ${PROJECT_BINARY_DIR}/mpis/openmpi)
if(EXISTS ${open_mpi}/conda-meta)
  add_executable(cells_on_openmpi EXCLUDE_FROM_ALL ${cells})
  target_include_directories(cells_on_openmpi SYSTEM PRIVATE ${open_mpi}/include)
  target_link_libraries(cells_on_openmpi PRIVATE ${open_mpi}/lib/libmpi.so)
endif()

find_library(SIMGRID_LIBRARY simgrid)
find_path(SMPI_INCLUDE_DIR smpi.h PATH_SUFFIXES smpi)
if(SIMGRID_LIBRARY AND SMPI_INCLUDE_DIR)
  add_executable(play EXCLUDE_FROM_ALL simgrid/play.cpp)
  target_link_libraries(play PRIVATE copse_analysis ${SIMGRID_LIBRARY})
  add_dependencies(benchmarks play)
endif()

find_package(benchmark QUIET)
if(benchmark_FOUND)
  file(GLOB sources CONFIGURE_DEPENDS micro/*.cpp)
  add_executable(micro EXCLUDE_FROM_ALL ${sources})
  target_link_libraries(micro PRIVATE copse_tuning benchmark::benchmark)
  add_dependencies(benchmarks micro)
endif()
