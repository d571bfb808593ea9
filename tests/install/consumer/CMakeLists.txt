# A user's project. The test copies it, and the examples that it builds, out of the tree.
cmake_minimum_required(VERSION 3.16)
project(consumer C CXX)

if(KERNA_SOURCE)
  add_subdirectory(${KERNA_SOURCE} kerna)
else()
  find_package(kerna 1.0 REQUIRED)
endif()

add_executable(vadd_c vadd.c)
target_link_libraries(vadd_c PRIVATE kerna::kerna)

add_executable(vadd_cpp vadd.cpp)
target_compile_features(vadd_cpp PRIVATE cxx_std_17)
target_link_libraries(vadd_cpp PRIVATE kerna::kerna)

add_executable(embedded embedded.cpp)
target_compile_features(embedded PRIVATE cxx_std_17)
target_link_libraries(embedded PRIVATE kerna::kerna)
if(TARGET kerna::cli)
  kerna_embed(embedded scale.cu -D OFFSET=1)
else()
  kerna_embed(embedded ptx/vadd.ptx)
endif()
