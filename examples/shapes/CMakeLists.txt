dskit_library(dskit_shapes)
target_link_libraries(dskit_shapes PUBLIC dskit_formats)

add_executable(draw_shapes main.cc)
target_link_libraries(draw_shapes PRIVATE dskit_shapes)
