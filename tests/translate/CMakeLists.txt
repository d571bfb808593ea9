# The .c files go through kerna.h, on each CPU device. passes.cpp needs no device.
file(GLOB sources CONFIGURE_DEPENDS *.c *.cpp)
add_executable(test_translate ${sources})
target_compile_options(test_translate PRIVATE -Og)
# The shared library comes first, so that it supplies all of kerna.h.
target_link_libraries(test_translate PRIVATE test_harness $<TARGET_LINKER_FILE:kerna>
                      kerna_internal)
add_test(NAME translate COMMAND test_translate WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
