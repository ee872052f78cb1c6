# Finds MPICH, even where `mpicc` is another MPI's. Set MPICH_ROOT to use a particular one.
#
# MPICH::headers   mpi.h alone, for a back end that binds to whichever MPICH a program has loaded
# MPICH::MPICH     the headers and the library, for MPI programs
# MPICH_MPIEXEC    its launcher

find_path(MPICH_INCLUDE_DIR mpi.h PATH_SUFFIXES mpich mpich-${CMAKE_SYSTEM_PROCESSOR})
find_library(MPICH_LIBRARY NAMES mpich mpi)
find_program(MPICH_MPIEXEC NAMES mpiexec.mpich mpiexec.hydra mpiexec)

if(MPICH_INCLUDE_DIR)
  # Only MPICH and its relatives define this.
  file(STRINGS ${MPICH_INCLUDE_DIR}/mpi.h version_line REGEX "#define MPICH_VERSION \"")
  string(REGEX MATCH "[0-9]+(\\.[0-9]+)+" MPICH_VERSION "${version_line}")
  if(MPICH_VERSION VERSION_GREATER_EQUAL 3)
    set(MPICH_3_OR_LATER TRUE)
  endif()
endif()

include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(MPICH
  REQUIRED_VARS MPICH_INCLUDE_DIR MPICH_3_OR_LATER MPICH_LIBRARY MPICH_MPIEXEC
  VERSION_VAR MPICH_VERSION)

if(MPICH_FOUND AND NOT TARGET MPICH::headers)
  add_library(MPICH::headers INTERFACE IMPORTED)
  target_include_directories(MPICH::headers INTERFACE ${MPICH_INCLUDE_DIR})
  target_compile_definitions(MPICH::headers INTERFACE MPICH_SKIP_MPICXX)
  add_library(MPICH::MPICH INTERFACE IMPORTED)
  target_link_libraries(MPICH::MPICH INTERFACE MPICH::headers ${MPICH_LIBRARY})
endif()
