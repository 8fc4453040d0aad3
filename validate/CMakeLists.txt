dskit_library(dskit_validate)
target_link_libraries(dskit_validate
  PUBLIC dskit_formats
  PRIVATE tomlplusplus::tomlplusplus PkgConfig::Unicode)
set_source_files_properties(output/machine.cc PROPERTIES
  COMPILE_DEFINITIONS DSKIT_VERSION="${PROJECT_VERSION}")
dskit_program(dslint dskit_validate)
