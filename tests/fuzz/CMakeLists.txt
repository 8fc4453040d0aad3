set(targets target.cc labels.cc specs.cc images.cc records.cc models.cc)

add_executable(fuzz_test replay_test.cc ${targets})
target_compile_options(fuzz_test PRIVATE -O0)
target_link_libraries(fuzz_test PRIVATE dskit_train dskit_test_support GTest::gmock_main)
gtest_discover_tests(fuzz_test DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES)

if(DSKIT_FUZZ)
  add_executable(fuzzer entry.cc ${targets})
  target_link_libraries(fuzzer PRIVATE dskit_train dskit_test_support)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
endif()
