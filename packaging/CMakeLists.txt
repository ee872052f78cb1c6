# An installed tree has the layout of the build folder, and no path in it: all its parts find each
# other by their relative places. So `lib` is fixed, whatever the system calls its own.
include(CMakePackageConfigHelpers)

get_directory_property(modules DIRECTORY ${PROJECT_SOURCE_DIR}/src DEFINITION run_time_modules)
get_directory_property(asan_link DIRECTORY ${PROJECT_SOURCE_DIR}/src DEFINITION asan_link)
set_target_properties(copse ${modules} PROPERTIES INSTALL_RPATH $ORIGIN)
set_target_properties(copse_command PROPERTIES INSTALL_RPATH $ORIGIN/../lib)
# Otherwise CMake pads the built files' search path with an empty entry, which means the working
# folder of the job.
set_target_properties(copse copse_command ${modules} PROPERTIES BUILD_WITH_INSTALL_RPATH ON
                      INSTALL_RPATH_USE_LINK_PATH ON)

install(TARGETS copse EXPORT copse LIBRARY DESTINATION lib INCLUDES DESTINATION include)
install(TARGETS ${modules} LIBRARY DESTINATION lib RUNTIME DESTINATION lib)
install(FILES ${PROJECT_BINARY_DIR}/lib/${asan_link} DESTINATION lib)
install(TARGETS copse_command RUNTIME DESTINATION bin)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/copse DESTINATION include)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs DESTINATION share/doc/copse)
# With all else that the manual links to, at the same relative places.
foreach(name README.md CHANGELOG.md LICENSE)
  install(FILES ${PROJECT_SOURCE_DIR}/${name} DESTINATION share/doc/copse)
endforeach()
install(DIRECTORY ${PROJECT_SOURCE_DIR}/examples DESTINATION share/doc/copse
        FILES_MATCHING PATTERN *.cpp)

install(EXPORT copse NAMESPACE copse:: FILE copse-config.cmake DESTINATION lib/cmake/copse)
write_basic_package_version_file(copse-config-version.cmake COMPATIBILITY SameMajorVersion)
foreach(name copse.pc copse.1 modulefile)
  configure_file(${name}.in ${name} @ONLY)
endforeach()
set(made ${CMAKE_CURRENT_BINARY_DIR})
install(FILES ${made}/copse-config-version.cmake DESTINATION lib/cmake/copse)
install(FILES ${made}/copse.pc DESTINATION lib/pkgconfig)
install(FILES ${made}/copse.1 DESTINATION share/man/man1)
install(FILES ${made}/modulefile DESTINATION share/modulefiles/copse RENAME ${PROJECT_VERSION})

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_CONTACT "The copse maintainers" CACHE STRING "Who has made the packages")
set(CPACK_PACKAGE_FILE_NAME copse-${PROJECT_VERSION}-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libfabric1, libdw1")  # both are loaded when they are needed
include(CPack)
