# Other people's programs read what we write. Each *_test.py is a pytest file, run with the built
# programs and the Python environment first on the PATH. `./dev test` makes that environment from
# requirements.txt, and names it in DSKIT_INTEROP_ENV; without it these tests skip.
file(GLOB tests CONFIGURE_DEPENDS *_test.py)
foreach(test IN LISTS tests)
  cmake_path(GET test STEM name)
  add_test(NAME interop.${name} COMMAND sh -c [[
    [ -n "$DSKIT_INTEROP_ENV" ] || exit 77
    PATH=$0:$DSKIT_INTEROP_ENV/bin:$PATH exec python -B -m pytest -q -p no:cacheprovider "$1"
  ]] ${CMAKE_RUNTIME_OUTPUT_DIRECTORY} ${test})
  set_tests_properties(interop.${name} PROPERTIES SKIP_RETURN_CODE 77
    ENVIRONMENT TORCH_ROOT=${TORCH_ROOT})
endforeach()
