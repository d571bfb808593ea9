kerna_require_header(KERNA_FMT_INCLUDE fmt/core.h libfmt-dev fmt=9.1)
kerna_require_header(KERNA_XXHASH_INCLUDE xxhash.h libxxhash-dev xxhash=0.8)
kerna_require_header(KERNA_OPENCL_INCLUDE CL/cl.h opencl-c-headers opencl-headers)
find_package(Threads REQUIRED)

# Device code, which the library hands to a compiler when it runs (support/embedded.hpp).
file(GLOB_RECURSE device_code CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cl *.cu *.h *.ptx)
set(embed ${PROJECT_SOURCE_DIR}/cmake/embed.cmake)
set(embedded ${CMAKE_CURRENT_BINARY_DIR}/embedded_files.cpp)
add_custom_command(OUTPUT ${embedded} DEPENDS ${embed} ${device_code} VERBATIM
                   COMMAND ${CMAKE_COMMAND} -DOUTPUT=${embedded} -DROOT=${CMAKE_CURRENT_SOURCE_DIR}
                           "-DFILES=${device_code}" -P ${embed})

# A static library, so that tests of the inner layers link only what they use.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
file(GLOB command_sources cli/*.cpp cudart/*.cpp)
list(REMOVE_ITEM sources ${command_sources})
add_library(kerna_internal STATIC EXCLUDE_FROM_ALL ${sources} ${embedded})
target_include_directories(kerna_internal PUBLIC . ../include)
target_include_directories(kerna_internal SYSTEM PUBLIC ${KERNA_FMT_INCLUDE}
                           ${KERNA_XXHASH_INCLUDE} ${KERNA_OPENCL_INCLUDE})
target_compile_options(kerna_internal PRIVATE -Wshadow -Wconversion -fno-plt)
target_link_libraries(kerna_internal PUBLIC Threads::Threads ${CMAKE_DL_LIBS})
set_target_properties(kerna_internal PROPERTIES POSITION_INDEPENDENT_CODE ON
                      CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
if(KERNA_UNITY)
  set_target_properties(kerna_internal PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  foreach(source IN LISTS sources)
    file(RELATIVE_PATH path ${CMAKE_CURRENT_SOURCE_DIR} ${source})
    # Each group reads the standard headers again, so small folders join their parent's.
    string(REGEX MATCH "^(backends/[a-z]+|compile/cuda|compile/opencl|ptx/parse|[a-z]+)/" folder ${path})
    string(REGEX REPLACE "^(support|vendor)/" "os/" folder ${folder})
    string(MAKE_C_IDENTIFIER ${folder} group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
  # It alone compiles the body of fmt.
  set_source_files_properties(support/text.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
endif()

if(BUILD_SHARED_LIBS)
  add_library(kerna SHARED $<TARGET_OBJECTS:kerna_internal>)
  target_link_libraries(kerna PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
  # nodelete: staging threads and exit handlers outlive a dlclose.
  target_link_options(kerna PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map
                      LINKER:-z,nodelete LINKER:-z,defs)
  set_target_properties(kerna PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
else()
  add_library(kerna STATIC $<TARGET_OBJECTS:kerna_internal>)
  target_link_libraries(kerna PRIVATE stdc++ m pthread ${CMAKE_DL_LIBS})
  # The classes of kerna.hpp have the names of inner ones, and would be linked in their place.
  target_compile_definitions(kerna_internal PUBLIC kerna=kerna_inner)
endif()
add_library(kerna::kerna ALIAS kerna)
target_include_directories(kerna INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
set_target_properties(kerna PROPERTIES LINKER_LANGUAGE CXX)

if(KERNA_BUILD_COMMAND)
  add_subdirectory(cli)
  if(BUILD_SHARED_LIBS)
    add_subdirectory(cudart)
  endif()
endif()
