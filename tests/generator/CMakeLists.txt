# No code of the library runs here, so sanitizers would have nothing to watch.
if(NOT KERNA_SANITIZE)
  find_package(Python REQUIRED COMPONENTS Interpreter)
  add_test(NAME generator COMMAND Python::Interpreter -m pytest -q -rs tests/generator
           WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endif()
