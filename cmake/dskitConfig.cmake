# What find_package(dskit) reads. The libraries are static, so their dependencies are needed too.
if(NOT TARGET dskit::formats)
  include(${CMAKE_CURRENT_LIST_DIR}/Dependencies.cmake)
  include(${CMAKE_CURRENT_LIST_DIR}/dskitTargets.cmake)
endif()
