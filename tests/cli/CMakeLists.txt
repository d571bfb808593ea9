if(TARGET kerna_cli)
  add_library(cli_faults MODULE faults.c)
  target_compile_definitions(cli_faults PRIVATE _GNU_SOURCE)

  find_package(Python REQUIRED COMPONENTS Interpreter)
  add_test(NAME cli COMMAND Python::Interpreter -m pytest -q tests/cli
           WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(cli PROPERTIES
                       ENVIRONMENT_MODIFICATION PATH=path_list_prepend:$<TARGET_FILE_DIR:kerna_cli>)
endif()
