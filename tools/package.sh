#!/usr/bin/env bash
# Writes the archive into dist/. With --tests it also holds the tests, the benchmarks and the source.
set -euo pipefail
name=dskit-$(build/bin/dslint --version | cut -d' ' -f2)-linux-$(uname -m)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

if [[ ${1:-} == --tests ]]; then
  name+=-tests
  mapfile -t programs < <(ls build/bin)
  tools/stage.sh "$work/$name" "${programs[@]}"
  git archive --prefix=source/ HEAD | tar -x -C "$work/$name"
  cp tools/run_packaged_tests.sh "$work/$name/run-tests"
else
  tools/stage.sh "$work/$name" dslint dsprep dstrain
fi
mkdir -p dist
tar -czf "dist/$name.tar.gz" -C "$work" "$name"
du -h "dist/$name.tar.gz"
