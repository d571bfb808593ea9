# The raw drivers are opened at run time, so these build with no toolkit and run with no GPU.
add_library(bench_harness STATIC harness.cpp)
target_include_directories(bench_harness SYSTEM PUBLIC ${KERNA_OPENCL_INCLUDE})
target_link_libraries(bench_harness PUBLIC kerna::kerna ${CMAKE_DL_LIBS})

add_library(bench_driver MODULE driver_launches.cpp)
target_link_libraries(bench_driver PRIVATE ${CMAKE_DL_LIBS})

# Timings under a sanitizer mean nothing.
if(KERNA_SANITIZE)
  set_target_properties(bench_harness bench_driver PROPERTIES EXCLUDE_FROM_ALL ON)
  return()
endif()

foreach(name calls copies load matmul pipeline)
  add_executable(bench_${name} ${name}.cpp)
  target_link_libraries(bench_${name} PRIVATE bench_harness)
endforeach()

# It times a stage that kerna.h does not expose.
add_executable(bench_translation translation.cpp)
target_link_libraries(bench_translation PRIVATE bench_harness kerna_internal)
