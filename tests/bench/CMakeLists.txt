# Timings under a sanitizer mean nothing.
if(KERNA_SANITIZE)
  return()
endif()

# The raw drivers are opened at run time, so these build with no toolkit and run with no GPU.
add_library(bench_harness STATIC EXCLUDE_FROM_ALL harness.cpp)
target_include_directories(bench_harness SYSTEM PUBLIC ${KERNA_OPENCL_INCLUDE})
target_link_libraries(bench_harness PUBLIC kerna::kerna ${CMAKE_DL_LIBS})

add_library(bench_driver MODULE EXCLUDE_FROM_ALL driver_launches.cpp)
target_link_libraries(bench_driver PRIVATE ${CMAKE_DL_LIBS})

add_custom_target(benchmarks DEPENDS bench_driver)
foreach(name bursts calls copies load matmul pipeline translation)
  add_executable(bench_${name} EXCLUDE_FROM_ALL ${name}.cpp)
  target_link_libraries(bench_${name} PRIVATE bench_harness)
  add_dependencies(benchmarks bench_${name})
endforeach()
# It times a stage that kerna.h does not expose.
target_link_libraries(bench_translation PRIVATE kerna_internal)
