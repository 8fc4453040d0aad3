dskit_library(dskit_base)
target_link_libraries(dskit_base
  PUBLIC absl::statusor absl::flat_hash_map absl::flat_hash_set fmt::fmt CLI11::CLI11
  PRIVATE TBB::tbb PkgConfig::Hashes PkgConfig::Unicode)
set_source_files_properties(command_line.cc PROPERTIES
  COMPILE_DEFINITIONS DSKIT_VERSION="${PROJECT_VERSION}")
