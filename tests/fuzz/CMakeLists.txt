# libFuzzer comes with Clang. Under other compilers the target is only there for clang-tidy to read.
add_executable(fuzz_ptx EXCLUDE_FROM_ALL ptx.cpp)
target_include_directories(fuzz_ptx PRIVATE ../../src ../../include)
target_include_directories(fuzz_ptx SYSTEM PRIVATE ${KERNA_FMT_INCLUDE})
if(NOT CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  return()
endif()

# Its own copy of just these, which is instrumented and builds sooner than the library.
file(GLOB reader CONFIGURE_DEPENDS ../../src/ptx/parse/*.cpp)
file(GLOB_RECURSE translator CONFIGURE_DEPENDS ../../src/ptx/*.cpp)
list(REMOVE_ITEM translator ${reader})
file(GLOB fatbins CONFIGURE_DEPENDS ../../src/compile/cuda/fatbin.cpp ../../src/vendor/compression.cpp
     ../../src/os/*.cpp)
set_source_files_properties(${fatbins} PROPERTIES UNITY_GROUP fatbins)
target_sources(fuzz_ptx PRIVATE ${reader} ${translator} ${fatbins} ../../src/support/text.cpp)
set_target_properties(fuzz_ptx PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
set_source_files_properties(${reader} PROPERTIES UNITY_GROUP reader)
set_source_files_properties(${translator} PROPERTIES UNITY_GROUP translator)
set(sanitizers -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)
# These cost most of the time, and add little to AddressSanitizer and a mutator that swaps words.
set(left_out -fno-sanitize=alignment,null,object-size,pointer-overflow,vptr
    -fno-sanitize-coverage=trace-cmp,stack-depth)
target_compile_options(fuzz_ptx PRIVATE ${sanitizers} ${left_out} -gline-tables-only)
target_compile_definitions(fuzz_ptx PRIVATE _GLIBCXX_ASSERTIONS)
target_link_options(fuzz_ptx PRIVATE ${sanitizers})
