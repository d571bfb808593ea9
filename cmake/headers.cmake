# Finds a header that is compiled in. Under pip, one that the system lacks comes from conda-forge,
# into the build folder. Otherwise this says which package has it.
function(kerna_require_header variable header debian_package conda_package)
  find_path(${variable} ${header} ${ARGN})
  if(NOT ${variable} AND SKBUILD)
    message(STATUS "Getting <${header}> from conda-forge")
    set(prefix ${PROJECT_BINARY_DIR}/headers/${debian_package})
    execute_process(COMMAND ${Python_EXECUTABLE} ${PROJECT_SOURCE_DIR}/tools/conda_forge.py
                            ${prefix} ${conda_package})
    find_path(${variable} ${header} PATHS ${prefix}/include PATH_SUFFIXES python3.11 NO_DEFAULT_PATH)
  endif()
  if(NOT ${variable})
    message(FATAL_ERROR "Kerna needs <${header}> to build. On Debian, install ${debian_package}.")
  endif()
endfunction()
