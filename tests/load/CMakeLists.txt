file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(test_load ${sources})
target_link_libraries(test_load PRIVATE test_fixtures)

# A sanitizer's allocator hides how memory grows, and the model runs on one thread.
if(KERNA_SANITIZE MATCHES thread)
  set(chosen mixed_calls/)
elseif(KERNA_SANITIZE)
  set(chosen -endurance/)
endif()
add_test(NAME load COMMAND test_load ${chosen} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
add_test(NAME load_opencl_buffers COMMAND test_load ${chosen} -endurance/
         WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
set_tests_properties(load_opencl_buffers PROPERTIES ENVIRONMENT KERNA_OPENCL_BUFFERS=1)
