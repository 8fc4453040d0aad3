find_package(benchmark REQUIRED)

add_library(dskit_photos STATIC photos.cc)
target_link_libraries(dskit_photos PUBLIC dskit_formats)

# `dskit_bench` times whole processes. Its cases register themselves, which is safe here because
# they are not in a library.
file(GLOB cases CONFIGURE_DEPENDS cases/*.cc)
add_executable(dskit_bench main.cc bench.cc ${cases})
dskit_precompile(dskit_bench)
target_link_libraries(dskit_bench PRIVATE dskit_photos dskit_shapes)

# Each file in programs/ is a program: Google Benchmark's inner loops (NAME_loops), or with a main
# of its own something that a case times. Those named train_* link the trainer.
file(GLOB programs CONFIGURE_DEPENDS programs/*.cc)
foreach(source IN LISTS programs)
  cmake_path(GET source STEM name)
  if(name MATCHES "^train_" AND NOT TARGET dskit_train)
    continue()
  endif()
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE dskit_photos dskit_shapes PkgConfig::Codecs
    benchmark::benchmark_main)
  if(name MATCHES "^train_")
    target_link_libraries(${name} PRIVATE dskit_train)
  endif()
  list(APPEND program_targets ${name})
endforeach()
add_custom_target(benchmark_programs DEPENDS dskit_bench ${program_targets})
