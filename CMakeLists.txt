cmake_minimum_required(VERSION 3.25)
project(copse VERSION 0.1.0 LANGUAGES C CXX
        DESCRIPTION "A collective-communication engine that speeds up unmodified MPI programs")

option(COPSE_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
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

add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wno-missing-field-initializers)
# A short collective takes about 100 ns, so calls within a library go direct.
add_compile_options(-fno-semantic-interposition -fno-plt)
add_link_options(LINKER:-Bsymbolic-functions LINKER:--as-needed)

list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/cmake)
find_package(Threads REQUIRED)
find_package(fmt 9 REQUIRED)
find_package(nlohmann_json 3.9 REQUIRED)
find_package(CLI11 2 REQUIRED)
find_path(LIBFABRIC_INCLUDE_DIR rdma/fabric.h REQUIRED)
find_package(MPICH)

add_subdirectory(src)
if(MPICH_FOUND)
  add_subdirectory(bench)
  add_subdirectory(examples)
endif()
if(COPSE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
