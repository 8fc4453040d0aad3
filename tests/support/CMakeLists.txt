dskit_library(dskit_test_support)
target_link_libraries(dskit_test_support PUBLIC dskit_shapes dskit_formats GTest::gmock)
set_source_files_properties(paths.cc PROPERTIES
  COMPILE_DEFINITIONS DSKIT_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

add_library(faulty_disk MODULE faulty_disk/main.cc)
set_target_properties(faulty_disk PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
