include(${CMAKE_CURRENT_LIST_DIR}/kerna-targets.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/kerna_embed.cmake)
