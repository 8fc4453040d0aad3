#!/usr/bin/env bash
# Writes the archive into dist/. With `--tests SITE_PACKAGES` it also holds the tests, the benchmarks,
# the source and the compute-sanitizer that is installed there.
set -euo pipefail
name=dskit-$(build/bin/dslint --version | cut -d' ' -f2)-linux-$(uname -m)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

if [[ ${1:-} == --tests ]]; then
  name+=-tests
  mapfile -t programs < <(find build/bin -type f ! -name '*.so' -printf '%f\n')
  tools/stage.sh "$work/$name" "${programs[@]}"
  git archive --prefix=source/ HEAD | tar -x -C "$work/$name"
  cp tools/run_packaged_tests.sh "$work/$name/run-tests"
  cp tools/check_gpu.sh "$work/$name/check-gpu"
  # It looks for its libraries beside itself.
  cp -r "$2/nvidia/cu13/compute-sanitizer" "$work/$name/sanitizer"
  rm -r "$work/$name"/sanitizer/{docs,x86}
  cp "$2"/nvidia_cuda_sanitizer*/licenses/LICENSE "$work/$name/licenses/compute-sanitizer"
else
  tools/stage.sh "$work/$name" dslint dsprep dstrain
fi
mkdir -p dist
tar -czf "dist/$name.tar.gz" -C "$work" "$name"
du -h "dist/$name.tar.gz"
