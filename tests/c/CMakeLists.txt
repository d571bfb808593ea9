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
