add_executable(test_cpp arrays.cpp kernels.cpp)
target_link_libraries(test_cpp PRIVATE test_harness)
target_compile_options(test_cpp PRIVATE -O0 -Wshadow -Wconversion -Wpedantic)
set_target_properties(test_cpp PROPERTIES CXX_STANDARD 17)
add_test(NAME cpp COMMAND test_cpp WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})

add_test(NAME every_c_function_has_a_cpp_form
         COMMAND ${CMAKE_COMMAND} -P ${CMAKE_CURRENT_SOURCE_DIR}/coverage.cmake
         WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
