# The system's libraries. Whatever is missing is named at once, with the line that installs it.
set(missing_packages)

# Unless the variable `found` is true, the Debian packages that follow are missing.
macro(dskit_require found)
  if(NOT ${found})
    list(APPEND missing_packages ${ARGN})
  endif()
endmacro()

macro(dskit_find_package name)
  find_package(${name} QUIET)
  dskit_require(${name}_FOUND ${ARGN})
endmacro()

dskit_find_package(PkgConfig pkg-config)
dskit_find_package(absl libabsl-dev)
dskit_find_package(CLI11 libcli11-dev)
dskit_find_package(fmt libfmt-dev)
dskit_find_package(nlohmann_json nlohmann-json3-dev)
dskit_find_package(Protobuf libprotobuf-dev)
dskit_require(Protobuf_PROTOC_EXECUTABLE protobuf-compiler)
dskit_find_package(pugixml libpugixml-dev)
dskit_find_package(simdjson libsimdjson-dev)
dskit_find_package(TBB libtbb-dev)
dskit_find_package(tomlplusplus libtomlplusplus-dev)
dskit_find_package(yaml-cpp libyaml-cpp-dev)

if(PkgConfig_FOUND)
  pkg_check_modules(Codecs QUIET IMPORTED_TARGET
    libturbojpeg libjpeg spng libwebp libtiff-4 libexif stb)
  pkg_check_modules(Hashes QUIET IMPORTED_TARGET libisal libxxhash)
  pkg_check_modules(Unicode QUIET IMPORTED_TARGET libutf8proc)
endif()
dskit_require(Codecs_FOUND
  libturbojpeg0-dev libjpeg-dev libspng-dev libwebp-dev libtiff-dev libexif-dev libstb-dev)
dskit_require(Hashes_FOUND libisal-dev libxxhash-dev)
dskit_require(Unicode_FOUND libutf8proc-dev)

# OpenCV's own CMake package needs all of its modules to be installed; we use two.
find_path(OpenCV_INCLUDE_DIR opencv2/imgproc.hpp PATH_SUFFIXES opencv4)
find_library(OpenCV_CORE opencv_core)
find_library(OpenCV_IMGPROC opencv_imgproc)
dskit_require(OpenCV_IMGPROC libopencv-core-dev libopencv-imgproc-dev)

if(missing_packages)
  list(JOIN missing_packages " " names)
  message(FATAL_ERROR "Libraries are missing. On Debian or Ubuntu, run:\n  sudo apt-get install ${names}\n")
endif()

add_library(OpenCV::imgproc INTERFACE IMPORTED)
target_include_directories(OpenCV::imgproc INTERFACE ${OpenCV_INCLUDE_DIR})
target_link_libraries(OpenCV::imgproc INTERFACE ${OpenCV_IMGPROC} ${OpenCV_CORE})
