# The .c files go through kerna.h, on each device. The .cpp files test the layers below it, which
# need no device.
file(GLOB sources CONFIGURE_DEPENDS *.c *.cpp)
add_executable(test_compile ${sources})
kerna_unite_cpp(test_compile)
target_compile_options(test_compile PRIVATE -Og)
# The shared library comes first, so that it supplies all of kerna.h.
target_link_libraries(test_compile PRIVATE test_harness $<TARGET_LINKER_FILE:kerna> kerna_internal)
# A sanitizer distorts how time and memory grow.
if(KERNA_SANITIZE)
  set(leave_out -growth/)
endif()
add_test(NAME compile COMMAND test_compile ${leave_out} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
