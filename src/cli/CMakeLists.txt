# The kerna command, a client of the public header alone.
kerna_require_header(KERNA_CLI11_INCLUDE CLI/App.hpp libcli11-dev cli11=2.3)
kerna_require_header(KERNA_JSON_INCLUDE nlohmann/json.hpp nlohmann-json3-dev nlohmann_json=3)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(kerna_cli ${sources})
add_executable(kerna::cli ALIAS kerna_cli)
target_include_directories(kerna_cli SYSTEM PRIVATE ${KERNA_CLI11_INCLUDE} ${KERNA_JSON_INCLUDE})
# Nothing in it is hot, and this is quicker to build.
target_compile_options(kerna_cli PRIVATE -Wshadow -Wconversion -Os)
target_link_libraries(kerna_cli PRIVATE kerna::kerna ${CMAKE_DL_LIBS})
set_target_properties(kerna_cli PROPERTIES OUTPUT_NAME kerna EXPORT_NAME cli UNITY_BUILD ${KERNA_UNITY}
                      UNITY_BUILD_BATCH_SIZE 0)
set_source_files_properties(main.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
add_custom_command(TARGET kerna_cli POST_BUILD WORKING_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}
                   COMMAND ${CMAKE_COMMAND} -E create_symlink kerna kerna-nvcc)
