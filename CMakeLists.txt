cmake_minimum_required(VERSION 3.25)

# The header is the one place that states the version.
file(STRINGS include/kerna/kerna.h version_lines REGEX "^#define KERNA_VERSION_")
string(REGEX MATCHALL "[0-9]+" version_parts "${version_lines}")
list(JOIN version_parts "." version)
project(kerna VERSION ${version} DESCRIPTION "Checked GPU kernel launches on CUDA and OpenCL"
        LANGUAGES C CXX)

option(KERNA_BUILD_TESTS "Build the tests, benchmarks and examples" OFF)
option(KERNA_BUILD_PYTHON "Build the Python package" OFF)
set(KERNA_SANITIZE "" CACHE STRING "Sanitizers to build with, as for -fsanitize")

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_C_STANDARD 99)
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers)
if(KERNA_SANITIZE)
  add_compile_options(-fsanitize=${KERNA_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${KERNA_SANITIZE})
endif()

add_subdirectory(src)
add_subdirectory(bindings/julia)
if(KERNA_BUILD_PYTHON)
  add_subdirectory(bindings/python)
endif()
if(KERNA_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
