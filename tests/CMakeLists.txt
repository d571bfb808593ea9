# Most of a test's time to compile and lint goes to the standard headers, so read them once.
function(kerna_unite_cpp target)
  get_target_property(sources ${target} SOURCES)
  list(FILTER sources INCLUDE REGEX "\\.cpp$")
  set_source_files_properties(${sources} PROPERTIES UNITY_GROUP ${target})
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${KERNA_UNITY} UNITY_BUILD_MODE GROUP)
endfunction()

file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(suite IN LISTS suites)
  cmake_path(GET suite PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
