include(Layers)

# `copse run` finds the preload, and the preload its back end, by these relative places.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

add_library(copse SHARED)
add_library(copse::copse ALIAS copse)
target_compile_features(copse PUBLIC cxx_std_20)
set_target_properties(copse PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
copse_layer(base)
copse_layer(datav ABOVE base)
copse_layer(trees ABOVE base)
copse_layer(profile ABOVE base)
copse_layer(node ABOVE datav)
copse_layer(p2p ABOVE node trees)
copse_layer(launch ABOVE p2p)
copse_layer(gpu ABOVE datav)
copse_layer(coll ABOVE p2p gpu profile)
copse_layer(observe ABOVE coll)
copse_layer(runtime ABOVE observe)
copse_layer(halo ABOVE runtime)
copse_layer(api ABOVE halo launch)

target_include_directories(copse_base_headers INTERFACE ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(copse_base_headers INTERFACE fmt::fmt Threads::Threads)
target_link_libraries(copse_profile PRIVATE nlohmann_json::nlohmann_json)
target_compile_definitions(copse_profile PRIVATE COPSE_VERSION="${PROJECT_VERSION}")
target_include_directories(copse_profile SYSTEM PRIVATE ${LIBDW_INCLUDE_DIR})
target_include_directories(copse_p2p SYSTEM PRIVATE ${LIBFABRIC_INCLUDE_DIR})
target_include_directories(copse_base SYSTEM PRIVATE ${HWLOC_INCLUDE_DIR})
target_link_libraries(copse PRIVATE ${HWLOC_LIBRARY} ${CMAKE_DL_LIBS})
# A fused multiply-add rounds differently, and ranks on different processors must agree.
target_compile_options(copse_datav PRIVATE -ffp-contract=off)
target_compile_options(copse_coll PRIVATE -ffp-contract=off)

# The library loads it from its own folder, when it first meets a GPU's memory.
set_property(TARGET copse APPEND PROPERTY BUILD_RPATH $ORIGIN)
if(COPSE_HAS_CUDA)
  add_subdirectory(cuda)
  list(APPEND run_time_modules copse-cuda)
endif()

# Only `copse tune` needs it, so it stays out of the library.
copse_headers(tuning)
file(GLOB sources CONFIGURE_DEPENDS tuning/*.cpp)
add_library(copse_tuning STATIC ${sources})
target_link_libraries(copse_tuning PUBLIC copse copse_tuning_headers)
set_target_properties(copse_tuning PROPERTIES CXX_VISIBILITY_PRESET hidden)

# The preload reaches shells and launchers too, so it needs the C library and nothing else.
copse_headers(pmpi)
add_library(copse_loader OBJECT pmpi/preload/hiding.c pmpi/preload/loader.c)
target_link_libraries(copse_loader PUBLIC copse_pmpi_headers Threads::Threads ${CMAKE_DL_LIBS})
target_include_directories(copse_loader PRIVATE $<TARGET_PROPERTY:copse_base_headers,INTERFACE_INCLUDE_DIRECTORIES>)
target_compile_definitions(copse_loader PUBLIC _GNU_SOURCE)
add_library(copse-preload MODULE pmpi/preload/binding_stubs.c pmpi/preload/elf_object.c
            pmpi/preload/exports.c pmpi/preload/preload.c pmpi/preload/redirection.c)
add_executable(copse-tuner pmpi/tuner/main.c)
target_link_libraries(copse-preload PRIVATE copse_loader)
# Parts of it run before a sanitizer's run-time library has started.
target_compile_options(copse-preload PRIVATE -fno-sanitize=all)
target_link_libraries(copse-tuner PRIVATE copse_loader)
set_target_properties(copse_loader copse-preload copse-tuner PROPERTIES C_VISIBILITY_PRESET hidden)
# For AddressSanitizer, as empty.c explains. An auxiliary filter is listed before its user.
add_library(copse-empty MODULE pmpi/preload/empty.c)
set(asan_link libcopse-before-libasan.so)
add_custom_command(TARGET copse-empty POST_BUILD WORKING_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}
  COMMAND ${CMAKE_COMMAND} -E create_symlink $<TARGET_FILE_NAME:copse-empty> ${asan_link})
add_dependencies(copse-preload copse-empty)
target_link_options(copse-preload PRIVATE LINKER:--auxiliary=${asan_link})
set_property(TARGET copse-preload APPEND PROPERTY BUILD_RPATH $ORIGIN)
set_target_properties(copse-tuner PROPERTIES ENABLE_EXPORTS ON
                      RUNTIME_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})

# One back end for each binary interface, from the same sources. It links no MPI.
file(GLOB sources CONFIGURE_DEPENDS pmpi/*.cpp)
function(add_back_end abi headers)
  add_library(copse-${abi} MODULE ${sources})
  target_link_libraries(copse-${abi} PRIVATE copse_tuning copse_pmpi_headers ${headers} ${CMAKE_DL_LIBS})
  target_compile_definitions(copse-${abi} PRIVATE COPSE_ABI_HEADER="pmpi/abi/${abi}.hpp")
  set_target_properties(copse-${abi} PROPERTIES CXX_VISIBILITY_PRESET hidden)
  if(back_ends)
    set_target_properties(copse-${abi} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)  # linted once
  endif()
  set(back_ends ${back_ends} copse-${abi} PARENT_SCOPE)
endfunction()
if(MPICH_FOUND)
  add_back_end(mpich MPICH::headers)
endif()
if(OpenMPI_FOUND)
  add_back_end(openmpi OpenMPI::headers)
endif()
if(MPIABI_FOUND)
  add_back_end(standard MPIABI::headers)
endif()
if(NOT back_ends AND NOT SKBUILD)
  message(WARNING "Without MPICH 3 or Open MPI 4, `copse run` will not take over any MPI program.")
endif()

# Jobs have no use for the verifier and the simulator, so those stay out of the library.
copse_headers(analysis)
file(GLOB sources CONFIGURE_DEPENDS analysis/*.cpp)
add_library(copse_analysis STATIC ${sources})
target_link_libraries(copse_analysis PUBLIC copse copse_analysis_headers)

# Nor for pages and spreadsheets.
copse_headers(reporting profile)
foreach(kind css js)
  file(READ reporting/page.${kind} page_${kind})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS reporting/page.${kind})
endforeach()
configure_file(reporting/page_files.hpp.in generated/page_files.hpp @ONLY)
file(GLOB sources CONFIGURE_DEPENDS reporting/*.cpp)
add_library(copse_reporting STATIC ${sources})
target_include_directories(copse_reporting PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
target_link_libraries(copse_reporting PUBLIC copse copse_reporting_headers)

copse_headers(tools)
file(GLOB sources CONFIGURE_DEPENDS tools/*.cpp)
add_executable(copse_command ${sources})
target_link_libraries(copse_command PRIVATE copse_analysis copse_reporting copse_tuning
                      copse_tools_headers CLI11::CLI11)
target_compile_definitions(copse_command PRIVATE COPSE_VERSION="${PROJECT_VERSION}")
# It only reads arguments and prints, and CLI11 is slow to optimise.
target_compile_options(copse_command PRIVATE $<$<CONFIG:Release>:-O1>)
set_target_properties(copse_command PROPERTIES OUTPUT_NAME copse)
list(APPEND run_time_modules copse-preload copse-empty copse-tuner ${back_ends})
add_dependencies(copse_command ${run_time_modules})
