# Finds the header of MPI 5's standard binary interface, as MPICH 5 installs it. Set MPIABI_ROOT to
# use a particular one, or MPIABI_FALLBACK to a folder to try if the system has none. A back end that
# is built with it serves every MPI that has this interface.
#
# MPIABI::headers   mpi.h alone

function(_has_mpi_abi_1 result folder)
  file(STRINGS ${folder}/mpi_abi.h version_line REGEX "#define MPI_ABI_VERSION +1$")
  if(NOT version_line)
    set(${result} FALSE PARENT_SCOPE)
  endif()
endfunction()

find_path(MPIABI_INCLUDE_DIR mpi_abi.h HINTS ${MPICH_INCLUDE_DIR} PATHS ${MPIABI_FALLBACK}
          PATH_SUFFIXES mpich VALIDATOR _has_mpi_abi_1)

include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(MPIABI REQUIRED_VARS MPIABI_INCLUDE_DIR)

if(MPIABI_FOUND AND NOT TARGET MPIABI::headers)
  add_library(MPIABI::headers INTERFACE IMPORTED)
  # Beside it may lie the headers of other packages, which must not replace the system's.
  set(own_folder ${PROJECT_BINARY_DIR}/mpi_abi)
  configure_file(${MPIABI_INCLUDE_DIR}/mpi_abi.h ${own_folder}/mpi.h COPYONLY)
  target_include_directories(MPIABI::headers INTERFACE ${own_folder})
endif()
