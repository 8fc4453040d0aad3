dskit_library(dskit_formats)
dskit_protos(dskit_formats)
target_link_libraries(dskit_formats
  PUBLIC dskit_base OpenCV::imgproc nlohmann_json::nlohmann_json simdjson::simdjson
  PRIVATE PkgConfig::Codecs PkgConfig::Hashes pugixml::pugixml yaml-cpp)
