# Finds Open MPI's header, even where `mpicc` is another MPI's. Set OpenMPI_ROOT to use a
# particular one, or OpenMPI_FALLBACK to a folder to try if the system has none. A back end that is
# built for version 4 also serves version 5.
#
# OpenMPI::headers   mpi.h alone

function(_is_open_mpi result folder)
  file(STRINGS ${folder}/mpi.h version_line REGEX "#define OMPI_MAJOR_VERSION [45]$")
  if(NOT version_line)
    set(${result} FALSE PARENT_SCOPE)
  endif()
endfunction()

find_path(OpenMPI_INCLUDE_DIR mpi.h
          PATHS /usr/lib/${CMAKE_LIBRARY_ARCHITECTURE}/openmpi/include ${OpenMPI_FALLBACK}
          PATH_SUFFIXES openmpi openmpi-${CMAKE_SYSTEM_PROCESSOR}
          VALIDATOR _is_open_mpi)

include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(OpenMPI REQUIRED_VARS OpenMPI_INCLUDE_DIR)

if(OpenMPI_FOUND AND NOT TARGET OpenMPI::headers)
  add_library(OpenMPI::headers INTERFACE IMPORTED)
  target_include_directories(OpenMPI::headers INTERFACE ${OpenMPI_INCLUDE_DIR})
  target_compile_definitions(OpenMPI::headers INTERFACE OMPI_SKIP_MPICXX)
endif()
