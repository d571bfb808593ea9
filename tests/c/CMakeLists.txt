find_package(PkgConfig REQUIRED)
pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET GLOBAL cmocka)

file(GLOB harness CONFIGURE_DEPENDS harness/*.c)
add_library(test_harness STATIC ${harness})
target_include_directories(test_harness PUBLIC .)
target_compile_definitions(test_harness PUBLIC _GNU_SOURCE)
target_compile_options(test_harness PUBLIC -fmacro-prefix-map=${PROJECT_SOURCE_DIR}/=)
target_link_libraries(test_harness PUBLIC kerna PkgConfig::CMOCKA)
# Nothing but the sanitizers' runtime refers to their settings.
target_link_options(test_harness INTERFACE LINKER:--undefined=__lsan_default_suppressions)

find_package(Threads REQUIRED)
add_library(test_fixtures STATIC fixtures.c raw_driver.c)
target_include_directories(test_fixtures SYSTEM PUBLIC ${KERNA_OPENCL_INCLUDE})
# Tests gain nothing from being optimised, and take twice as long to compile.
target_compile_options(test_fixtures PUBLIC -Og)
target_link_libraries(test_fixtures PUBLIC test_harness Threads::Threads m ${CMAKE_DL_LIBS})

file(GLOB sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "/(fixtures|raw_driver)[.]c$")
add_executable(test_c ${sources})
target_link_libraries(test_c PRIVATE test_fixtures)

# The tests named large_* take gigabytes, so they run once.
if(KERNA_SANITIZE)
  set(leave_out -/large_)
endif()
add_test(NAME c COMMAND test_c ${leave_out} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
add_test(NAME c_opencl_buffers COMMAND test_c -/large_ WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
# Second, so that it finds the same kernels in PoCL's cache.
set_tests_properties(c_opencl_buffers PROPERTIES ENVIRONMENT KERNA_OPENCL_BUFFERS=1 DEPENDS c)

# PoCL's basic device runs all work at once, so only tests that hold no stream up can pass there.
add_test(NAME c_callbacks_at_once
         COMMAND test_c /the_next_wait_reports_failed_callbacks /a_callback_may_release
         WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
set_tests_properties(c_callbacks_at_once PROPERTIES ENVIRONMENT POCL_DEVICES=basic)

# Map, reduce and scan as a GPU would do them, in each language.
foreach(language IN ITEMS cuda opencl)
  if(NOT KERNA_SANITIZE)
    add_test(NAME c_gpu_plans_${language} COMMAND test_c operation_layouts/ -/large_
             WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
    set_tests_properties(c_gpu_plans_${language} PROPERTIES
                         ENVIRONMENT "KERNA_DEVICE=cpu;KERNA_OPS_PLANS=${language}")
  endif()
endforeach()

# The CUDA C kernels, translated for the CPU, less the tests of what only OpenCL C has.
if(NOT KERNA_SANITIZE)
  add_test(NAME c_translated
           COMMAND test_c launch/ launch_check/ textures/ -/large_ -/float3_is -/each_local_parameter
                   -/a_block_that_the_kernel_requires -/a_texture_parameter_takes
           WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(c_translated PROPERTIES ENVIRONMENT "KERNA_DEVICE=cpu;KERNA_TEST_KERNELS=cuda")
endif()
