add_executable(test_cpp algorithms.cpp arrays.cpp attributes.cpp expressions.cpp host.cpp
               kernels.cpp records.cpp)
kerna_unite_cpp(test_cpp)
target_link_libraries(test_cpp PRIVATE test_harness)
target_compile_options(test_cpp PRIVATE -O0 -Wshadow -Wconversion -Wpedantic)
set_target_properties(test_cpp PROPERTIES CXX_STANDARD 17)
add_test(NAME cpp COMMAND test_cpp WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
add_test(NAME cpp_on_two_devices COMMAND test_cpp each_device
         WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
set_tests_properties(cpp_on_two_devices PROPERTIES ENVIRONMENT "POCL_DEVICES=pthread basic")

# A field added in a struct's padding would not change its struct_size.
add_test(NAME no_struct_has_padding
         COMMAND ${CMAKE_C_COMPILER} -std=c99 -Wpadded -Werror -fsyntax-only -x c
                 ${PROJECT_SOURCE_DIR}/include/kerna/kerna.h)

add_test(NAME every_c_function_has_a_cpp_form
         COMMAND ${CMAKE_COMMAND} -P ${CMAKE_CURRENT_SOURCE_DIR}/coverage.cmake
         WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
