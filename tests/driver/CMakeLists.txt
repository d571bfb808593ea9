# Stand-ins for vendor libraries. The tests link each into a folder under the vendor's own name.
add_library(stand_in_objects OBJECT stand_in_cuda.cpp)
target_include_directories(stand_in_objects PRIVATE ${PROJECT_SOURCE_DIR}/src)
set_target_properties(stand_in_objects PROPERTIES POSITION_INDEPENDENT_CODE ON)
add_library(stand_in_stub MODULE $<TARGET_OBJECTS:stand_in_objects>)
add_library(stand_in_lacking MODULE $<TARGET_OBJECTS:stand_in_objects>)
target_link_options(stand_in_lacking PRIVATE
                    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/lacking.map)
add_library(stand_in_nvtx MODULE stand_in_nvtx.c)
add_library(stand_in_driver MODULE stand_in/library.cpp)

add_executable(test_driver stand_ins.c attributes.cpp failures.cpp flows.cpp foreign_graphs.cpp
               foreign_memory.cpp full_device.cpp gathering.cpp old_drivers.cpp other_machines.cpp
               other_processes.cpp trial.cpp stand_in/cuda.cpp stand_in/cuda_model.cpp
               libraries.cpp stand_in/cuda_libraries.cpp stand_in/opencl.cpp stand_in/stand_in.cpp)
foreach(target stand_in_driver test_driver)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_include_directories(${target} SYSTEM PRIVATE ${KERNA_OPENCL_INCLUDE})
endforeach()
target_compile_options(test_driver PRIVATE -Og)
target_link_libraries(test_driver PRIVATE test_harness ${CMAKE_DL_LIBS})
target_link_options(test_driver PRIVATE LINKER:--export-dynamic-symbol=stand_in_function)
add_dependencies(test_driver stand_in_stub stand_in_lacking stand_in_nvtx stand_in_driver)
add_test(NAME driver COMMAND test_driver WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})

find_path(KERNA_CUDA_INCLUDE cuda.h HINTS ENV CUDA_HOME PATHS /usr/local/cuda /opt/cuda
          PATH_SUFFIXES include)
if(KERNA_CUDA_INCLUDE)
  # Built by its test, so that a toolkit that disagrees does not stop the whole build.
  add_library(cuda_declarations OBJECT EXCLUDE_FROM_ALL declarations.cpp)
  target_include_directories(cuda_declarations PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_include_directories(cuda_declarations SYSTEM PRIVATE ${KERNA_CUDA_INCLUDE})
  add_test(NAME cuda_declarations
           COMMAND ${CMAKE_COMMAND} --build ${PROJECT_BINARY_DIR} --target cuda_declarations)
else()
  add_test(NAME cuda_declarations COMMAND ${CMAKE_COMMAND} -E echo "skipped: no cuda.h was found")
  set_tests_properties(cuda_declarations PROPERTIES SKIP_REGULAR_EXPRESSION skipped)
endif()
