# A sanitized library loads only into a sanitized program.
if(NOT KERNA_SANITIZE)
  find_package(Python 3.11 REQUIRED COMPONENTS Interpreter)
  add_test(NAME the_c_and_cpp_in_the_docs_is_real
           COMMAND ${Python_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/check_blocks.py
                   $<TARGET_FILE:kerna> ${CMAKE_C_COMPILER} ${CMAKE_CXX_COMPILER}
           WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  add_test(NAME the_chart_hides_no_missed_target
           COMMAND ${Python_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/check_chart.py
           WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endif()
