# Installs both libraries, the headers, the CMake package and declops.pc. The tree can be moved.

include(CMakePackageConfigHelpers)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/declops)
install(TARGETS declops declops_static EXPORT declops
  INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/declops TYPE INCLUDE)
install(EXPORT declops NAMESPACE declops:: FILE declopsConfig.cmake DESTINATION ${package_folder})
write_basic_package_version_file(declopsConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/declopsConfigVersion.cmake DESTINATION ${package_folder})

file(RELATIVE_PATH pc_to_prefix ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
string(REGEX REPLACE "/$" "" pc_to_prefix ${pc_to_prefix})
set(pc_prefix "\${prefix}")
cmake_path(APPEND pc_prefix ${CMAKE_INSTALL_LIBDIR} OUTPUT_VARIABLE pc_libdir)
cmake_path(APPEND pc_prefix ${CMAKE_INSTALL_INCLUDEDIR} OUTPUT_VARIABLE pc_includedir)
list(JOIN declops_link_flags " " pc_private_libraries)
configure_file(cmake/declops.pc.in declops.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/declops.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
