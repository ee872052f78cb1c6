# Each folder of src/ sees the headers of the folders that it names, and no others. An include
# that breaks the layering does not compile.

# Makes copse_NAME_headers, through which "NAME/file.hpp" is found.
function(copse_headers name)
  set(root ${PROJECT_BINARY_DIR}/layers/${name})
  file(MAKE_DIRECTORY ${root})
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/src/${name} ${root}/${name} SYMBOLIC)
  add_library(copse_${name}_headers INTERFACE)
  target_include_directories(copse_${name}_headers INTERFACE ${root})
  foreach(lower IN LISTS ARGN)
    target_link_libraries(copse_${name}_headers INTERFACE copse_${lower}_headers)
  endforeach()
endfunction()

# Makes copse_NAME from all sources in the folder, and adds it to the library `copse`.
function(copse_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 layer "" "" ABOVE)
  copse_headers(${name} ${layer_ABOVE})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${name}/*.cpp)
  add_library(copse_${name} OBJECT ${sources})
  target_link_libraries(copse_${name} PUBLIC copse_${name}_headers)
  target_link_libraries(copse PRIVATE copse_${name} PUBLIC $<BUILD_INTERFACE:copse_${name}_headers>)
endfunction()
