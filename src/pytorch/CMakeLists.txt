# The package copse_torch, for the PyTorch of Python_EXECUTABLE. It is laid out in python/ of the
# build folder as it is in a wheel.
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)

# PyTorch's own CMake package would also look for CUDA, MKL and Protobuf, which this needs none of.
# An older copse_torch must not be loaded with it.
execute_process(COMMAND ${CMAKE_COMMAND} -E env TORCH_DEVICE_BACKEND_AUTOLOAD=0
                        ${Python_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/describe_torch.py
                OUTPUT_VARIABLE torch ERROR_VARIABLE complaint RESULT_VARIABLE status)
if(NOT status EQUAL 0)
  message(FATAL_ERROR "copse_torch is built against the PyTorch that it will run on. Install that "
                      "first, and give pip --no-build-isolation.\n${complaint}")
endif()
foreach(fact version includes libraries)
  string(JSON torch_${fact} GET "${torch}" ${fact})
endforeach()

set(package ${PROJECT_BINARY_DIR}/python/copse_torch)
file(MAKE_DIRECTORY ${package})
foreach(name __init__.py __main__.py)
  configure_file(copse_torch/${name} ${package}/${name} COPYONLY)
endforeach()
file(CONFIGURE OUTPUT ${package}/_built_for.py CONTENT "TORCH_VERSION = \"${torch_version}\"\n")

# It sees the public headers and no layer's, and so stays a client of the C++ API.
copse_headers(pytorch)
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
Python_add_library(copse_torch MODULE WITH_SOABI ${sources})
add_dependencies(copse_torch copse)
target_include_directories(copse_torch PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_include_directories(copse_torch SYSTEM PRIVATE ${torch_includes})
target_link_libraries(copse_torch PRIVATE copse_pytorch_headers $<TARGET_LINKER_FILE:copse>
                      ${torch_libraries})
# PyTorch's libraries are loaded before it, wherever they are.
set_target_properties(copse_torch PROPERTIES OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY ${package}
                      CXX_VISIBILITY_PRESET hidden INSTALL_RPATH $ORIGIN/lib BUILD_WITH_INSTALL_RPATH ON)
foreach(folder bin lib)
  file(CREATE_LINK ../../${folder} ${package}/${folder} SYMBOLIC)
endforeach()

# Only a wheel has these. It cannot hold links, so its library has one name.
if(SKBUILD)
  set_property(TARGET copse PROPERTY VERSION)
  set_property(TARGET copse PROPERTY SOVERSION)
  set_target_properties(copse_command PROPERTIES INSTALL_RPATH $ORIGIN/../lib)
  set_target_properties(copse copse_command PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS copse_torch DESTINATION copse_torch)
  install(TARGETS copse DESTINATION copse_torch/lib)
  install(TARGETS copse_command DESTINATION copse_torch/bin)
  install(FILES ${package}/_built_for.py DESTINATION copse_torch)
endif()
