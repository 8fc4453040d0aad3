dskit_library(dskit_prep)
target_link_libraries(dskit_prep PUBLIC dskit_validate)
dskit_program(dsprep dskit_prep)
