# The library again, with debug information for its entry points, which libabigail reads.
file(GLOB entry_points CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/api/*.cpp)
add_library(kerna_described SHARED EXCLUDE_FROM_ALL ${entry_points})
target_link_libraries(kerna_described PRIVATE kerna_internal)
target_compile_options(kerna_described PRIVATE -g -O0)
target_link_options(kerna_described PRIVATE
                    LINKER:--version-script=${PROJECT_SOURCE_DIR}/src/exports.map)
set_target_properties(kerna_described PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0
                      OUTPUT_NAME kerna SOVERSION ${PROJECT_VERSION_MAJOR}
                      LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
