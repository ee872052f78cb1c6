cmake_minimum_required(VERSION 3.25)
project(copse VERSION 0.1.0 LANGUAGES C CXX
        DESCRIPTION "A collective-communication engine that speeds up unmodified MPI programs")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "The kind of build" FORCE)
endif()

set(CMAKE_C_STANDARD 17)
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
# Most of a file's compile time goes to headers, so a target's sources are compiled as one. Their
# private names must differ.
if(NOT DEFINED CMAKE_UNITY_BUILD)
  set(CMAKE_UNITY_BUILD ON)
endif()
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wno-missing-field-initializers)
# Clang would warn of libstdc++ 12's use of its own deprecated functions.
add_compile_options($<$<CXX_COMPILER_ID:Clang>:-Wno-deprecated-declarations>)
# A short collective takes about 100 ns, so calls within a library go direct.
add_compile_options(-fno-semantic-interposition -fno-plt)
add_link_options(LINKER:-Bsymbolic-functions LINKER:--as-needed)

list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/cmake)
find_package(Threads REQUIRED)
find_package(fmt 9 REQUIRED)
find_package(nlohmann_json 3.9 REQUIRED)
find_package(CLI11 2 REQUIRED)
find_path(LIBFABRIC_INCLUDE_DIR rdma/fabric.h REQUIRED)
find_path(LIBDW_INCLUDE_DIR elfutils/libdwfl.h REQUIRED)
find_path(HWLOC_INCLUDE_DIR hwloc.h REQUIRED)
find_library(HWLOC_LIBRARY hwloc REQUIRED)
find_package(MPICH)
find_package(OpenMPI)
include(Cuda)

add_subdirectory(src)
if(NOT PROJECT_IS_TOP_LEVEL)
  return()
endif()

add_subdirectory(packaging)
add_subdirectory(bench)
add_subdirectory(examples)
find_package(doctest QUIET)
find_package(rapidcheck QUIET)
if(doctest_FOUND AND rapidcheck_FOUND)
  enable_testing()
  add_subdirectory(tests)
else()
  message(STATUS "The tests need doctest and RapidCheck, and are left out")
endif()
