# CUDA's runtime API, as a client of the public header alone. It is compiled against NVIDIA's own
# declarations, from a toolkit or from the wheels that pyproject.toml names.
set(roots ENV CUDA_HOME ENV CUDA_PATH /usr/local/cuda /opt/cuda)
find_package(Python QUIET COMPONENTS Interpreter)
if(Python_FOUND)
  execute_process(COMMAND ${Python_EXECUTABLE} -c "import nvidia.cu13 as c; print(*c.__path__, sep=';')"
                  OUTPUT_VARIABLE wheels OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  list(PREPEND roots ${wheels})
endif()
function(kerna_is_cuda_13 result folder)
  file(STRINGS ${folder}/cuda_runtime_api.h version REGEX "define CUDART_VERSION +13[0-9][0-9][0-9]")
  if(NOT version OR NOT EXISTS ${folder}/crt/host_defines.h)
    set(${result} FALSE PARENT_SCOPE)
  endif()
endfunction()
find_path(KERNA_CUDA_INCLUDE cuda_runtime_api.h HINTS ${roots} PATH_SUFFIXES include
          VALIDATOR kerna_is_cuda_13)
if(NOT KERNA_CUDA_INCLUDE)
  message(STATUS "CUDA 13's headers were not found, so `kerna run` will run no CUDA programs")
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(kerna_cudart SHARED ${sources})
target_include_directories(kerna_cudart SYSTEM PRIVATE ${KERNA_CUDA_INCLUDE})
target_compile_options(kerna_cudart PRIVATE -Wshadow -Wconversion -Os)
target_link_libraries(kerna_cudart PRIVATE kerna::kerna ${CMAKE_DL_LIBS})
target_link_options(kerna_cudart PRIVATE LINKER:-z,nodelete LINKER:-z,defs
                    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
# With no soname, a program records the library's whole path, and so runs by itself whoever links it.
set_target_properties(kerna_cudart PROPERTIES NO_SONAME ON INSTALL_RPATH $ORIGIN
                      UNITY_BUILD ${KERNA_UNITY} UNITY_BUILD_BATCH_SIZE 0)
add_dependencies(kerna_cli kerna_cudart)
if(SKBUILD)
  install(TARGETS kerna_cudart DESTINATION kerna COMPONENT python EXCLUDE_FROM_ALL)
endif()
