# A sanitized library loads only into a sanitized program.
if(NOT KERNA_SANITIZE)
  add_test(NAME an_installed_library_is_found_by_cmake_and_pkg_config
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/test_install.sh ${PROJECT_BINARY_DIR}
                   ${PROJECT_VERSION}
           WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  add_test(NAME a_static_library_is_built_as_a_subproject
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/test_subproject.sh
           WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endif()
