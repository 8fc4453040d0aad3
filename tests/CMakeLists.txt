find_package(GTest REQUIRED)
include(GoogleTest)

add_subdirectory(support)
add_subdirectory(interop)
if(DSKIT_TRAIN)
  add_subdirectory(fuzz)
  add_subdirectory(manual)
  add_subdirectory(threads)
endif()

# One test program for each top-level folder, whose tree it mirrors.
foreach(folder base formats validate prep train)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cc)
  if(NOT sources OR NOT TARGET dskit_${folder})
    continue()
  endif()
  add_executable(${folder}_test ${sources})
  target_compile_options(${folder}_test PRIVATE -O0)
  dskit_precompile(${folder}_test <gmock/gmock.h>)
  target_link_libraries(${folder}_test PRIVATE dskit_${folder} dskit_test_support GTest::gmock_main)
  gtest_discover_tests(${folder}_test DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES
    PROPERTIES TIMEOUT 600)
endforeach()

add_dependencies(prep_test dsprep)
if(TARGET dstrain)
  add_dependencies(train_test dslint dsprep dstrain draw_shapes faulty_disk)
endif()
