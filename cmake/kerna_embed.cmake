# kerna_embed(TARGET FILE [OPTION...])
#
# Gives the target a header with the kernels of FILE. For vadd.cu that is vadd.cu.h, which defines
# `static const char vadd_cu[]`, ending in a NUL. CUDA C becomes PTX, by `kerna compile OPTION...`;
# any other file is embedded as it is.
set_property(GLOBAL PROPERTY KERNA_EMBED_SCRIPT ${CMAKE_CURRENT_LIST_FILE})

function(kerna_embed target file)
  get_filename_component(source ${file} ABSOLUTE)
  get_filename_component(name ${file} NAME)
  string(MAKE_C_IDENTIFIER ${name} symbol)
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/${target}_kernels)
  file(MAKE_DIRECTORY ${folder})
  set(compile)
  if(name MATCHES "\\.[cC][uU]$")
    if(NOT TARGET kerna::cli AND kerna_SOURCE_DIR)
      message(FATAL_ERROR "To compile ${file}, set KERNA_BUILD_COMMAND to ON before adding Kerna.")
    endif()
    set(compile COMMAND kerna::cli compile ${source} -o ${folder}/${name}.ptx ${ARGN})
    set(source ${folder}/${name}.ptx)
  endif()
  # This runs at every build, since only Kerna's cache knows which headers the kernels include.
  get_property(script GLOBAL PROPERTY KERNA_EMBED_SCRIPT)
  add_custom_target(${target}_${symbol} ${compile}
    COMMAND ${CMAKE_COMMAND} -DINPUT=${source} -DOUTPUT=${folder}/${name}.h -DSYMBOL=${symbol} -P ${script}
    BYPRODUCTS ${folder}/${name}.h WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR} VERBATIM)
  add_dependencies(${target} ${target}_${symbol})
  target_include_directories(${target} PRIVATE ${folder})
endfunction()

if(CMAKE_SCRIPT_MODE_FILE STREQUAL CMAKE_CURRENT_LIST_FILE)
  file(READ ${INPUT} bytes HEX)
  string(REGEX REPLACE "(..)" "'\\\\x\\1'," letters "${bytes}")
  file(WRITE ${OUTPUT}.new "#pragma once\nstatic const char ${SYMBOL}[] = {${letters}0};\n")
  configure_file(${OUTPUT}.new ${OUTPUT} COPYONLY) # Only if it differs, so nothing else is rebuilt.
endif()
