#!/usr/bin/env bash
# fuzz.sh [SECONDS [TARGET...]]: runs build/fuzz's fuzzer on the targets, one on each core. The
# corpora, the logs and any input that fails stay in build/fuzz/runs/.
set -euo pipefail
seconds=${1:-600}
targets=("${@:2}")
((${#targets[@]})) || targets=(labels specs images records models)
mkdir -p build/fuzz/runs
cd build/fuzz/runs
export ASAN_SYMBOLIZER_PATH=/usr/bin/llvm-symbolizer-22 UBSAN_OPTIONS=print_stacktrace=1

fuzz() {
  mkdir -p "$2"
  if ../bin/fuzzer "$2" -max_total_time="$1" -timeout=10 -rss_limit_mb=4096 -artifact_prefix="$2-" &>"$2.log"; then
    echo "$2: $(grep DONE "$2.log")"
  else
    echo "$2 FAILED: $(grep -m 1 SUMMARY "$2.log"); see $PWD/$2.log"
    return 1
  fi
}
export -f fuzz
printf '%s\n' "${targets[@]}" | xargs -P "${JOBS:-$(nproc)}" -I{} bash -c "fuzz $seconds {}"
