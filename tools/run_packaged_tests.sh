#!/usr/bin/env bash
# In a package made with --tests: runs all test programs, with any of GoogleTest's flags.
set -euo pipefail
root=$(dirname "$(realpath "$0")")
export DSKIT_SOURCE_DIR=$root/source
status=0
for test in "$root"/bin/*_test; do "$test" "$@" || status=1; done
exit $status
