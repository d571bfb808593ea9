# A user's project. The test copies it, and the examples that it builds, out of the tree.
cmake_minimum_required(VERSION 3.16)
project(consumer C CXX)

find_package(kerna 1.0 REQUIRED)

add_executable(vadd_c vadd.c)
target_link_libraries(vadd_c PRIVATE kerna::kerna)

add_executable(vadd_cpp vadd.cpp)
target_compile_features(vadd_cpp PRIVATE cxx_std_17)
target_link_libraries(vadd_cpp PRIVATE kerna::kerna)
