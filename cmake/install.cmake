# Installs the library, its headers and the command, with a CMake package and a pkg-config file. All
# find the rest by their own place, so the prefix can be moved.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/kerna)
install(TARGETS kerna EXPORT kerna INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
if(TARGET kerna_cli)
  cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_LIBDIR BASE_DIRECTORY ${CMAKE_INSTALL_FULL_BINDIR}
             OUTPUT_VARIABLE to_libdir)
  set_target_properties(kerna_cli PROPERTIES INSTALL_RPATH $ORIGIN/${to_libdir})
  install(TARGETS kerna_cli EXPORT kerna)
  install(FILES ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/kerna-nvcc TYPE BIN)
endif()
if(TARGET kerna_cudart)
  install(TARGETS kerna_cudart)
endif()
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/kerna TYPE INCLUDE)
install(EXPORT kerna NAMESPACE kerna:: FILE kerna-targets.cmake DESTINATION ${package_dir})
write_basic_package_version_file(${PROJECT_BINARY_DIR}/kerna-config-version.cmake
                                 COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/kerna-config-version.cmake cmake/kerna-config.cmake
              cmake/kerna_embed.cmake DESTINATION ${package_dir})

cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_INCLUDEDIR
           BASE_DIRECTORY ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig OUTPUT_VARIABLE to_includedir)
if(NOT BUILD_SHARED_LIBS)
  set(static_needs " -lstdc++ -lm -lpthread -ldl")
endif()
configure_file(${CMAKE_CURRENT_LIST_DIR}/kerna.pc.in ${PROJECT_BINARY_DIR}/kerna.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/kerna.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
