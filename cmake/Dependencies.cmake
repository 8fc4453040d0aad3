# The system's libraries. `./dev` lists the packages that hold them.
find_package(PkgConfig REQUIRED)
find_package(absl REQUIRED)
find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(Protobuf REQUIRED)
find_package(pugixml REQUIRED)
find_package(simdjson REQUIRED)
find_package(TBB REQUIRED)
find_package(tomlplusplus REQUIRED)
find_package(yaml-cpp REQUIRED)
pkg_check_modules(Codecs REQUIRED IMPORTED_TARGET
  libturbojpeg libjpeg spng libwebp libtiff-4 libexif stb)
pkg_check_modules(Hashes REQUIRED IMPORTED_TARGET libisal libxxhash)
pkg_check_modules(Unicode REQUIRED IMPORTED_TARGET libutf8proc)

# OpenCV's own CMake package needs all of its modules to be installed; we use two.
find_path(OpenCV_INCLUDE_DIR opencv2/imgproc.hpp PATH_SUFFIXES opencv4 REQUIRED)
find_library(OpenCV_CORE opencv_core REQUIRED)
find_library(OpenCV_IMGPROC opencv_imgproc REQUIRED)
add_library(OpenCV::imgproc INTERFACE IMPORTED)
target_include_directories(OpenCV::imgproc INTERFACE ${OpenCV_INCLUDE_DIR})
target_link_libraries(OpenCV::imgproc INTERFACE ${OpenCV_IMGPROC} ${OpenCV_CORE})
