include(GNUInstallDirs)

# Kerna.jl reads the way to the library from this file. It is relative, so any prefix works.
set(package kerna/julia/Kerna)
file(RELATIVE_PATH to_library ${CMAKE_INSTALL_FULL_DATADIR}/${package} ${CMAKE_INSTALL_FULL_LIBDIR})
file(GENERATE OUTPUT library_path CONTENT "${to_library}/$<TARGET_SONAME_FILE_NAME:kerna>\n")

install(FILES Project.toml ${CMAKE_CURRENT_BINARY_DIR}/library_path
        DESTINATION ${CMAKE_INSTALL_DATADIR}/${package} COMPONENT julia)
install(DIRECTORY src ext DESTINATION ${CMAKE_INSTALL_DATADIR}/${package} COMPONENT julia)
