# A project of its own: cmake -B build -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build
cmake_minimum_required(VERSION 4.4)
project(list_boxes LANGUAGES CXX)
find_package(dskit 0.1 REQUIRED)
add_executable(list_boxes main.cc)
target_link_libraries(list_boxes PRIVATE dskit::formats)
