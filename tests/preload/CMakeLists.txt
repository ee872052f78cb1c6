# Programs for pmpi/preload_test.cpp, which tests what the preload does to a process, whatever its
# collectives. That links the probe itself, in several ways and to the MPI under test.
add_library(probe STATIC probe.c)
target_link_libraries(probe PRIVATE copse_pmpi_headers)
target_compile_definitions(probe PRIVATE _GNU_SOURCE)
set_target_properties(probe PROPERTIES C_VISIBILITY_PRESET default)

add_executable(unnamed_pair unnamed_pair.c)
target_link_libraries(unnamed_pair PRIVATE MPICH::MPICH)
set_target_properties(unnamed_pair PROPERTIES ENABLE_EXPORTS ON)

add_dependencies(pmpi_test probe unnamed_pair)
