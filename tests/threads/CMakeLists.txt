# The linker takes these definitions, and so leaves base/parallel.cc in its library.
add_library(plain_threads OBJECT plain_threads.cc)
target_link_libraries(plain_threads PRIVATE dskit_base)
if(DSKIT_PLAIN_THREADS)
  foreach(program dslint dsprep dstrain draw_shapes)
    target_link_libraries(${program} PRIVATE plain_threads)
  endforeach()
endif()
