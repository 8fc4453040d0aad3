#!/usr/bin/env bash
# In a package made with --tests: the GPU's tests, compute-sanitizer and the GPU's benchmarks, on
# generated data. Needs a python3 with PyTorch and OpenCV. Without a card it rehearses on the CPU.
set -uo pipefail
root=$(dirname "$(realpath "$0")")
export DSKIT_SOURCE_DIR=$root/source
cd "$DSKIT_SOURCE_DIR" || exit
summary=()
status=0

# part NAME SECONDS COMMAND...: the limits add up to less than eight minutes.
part() {
  local start=$SECONDS result=passed
  printf '\n=== %s\n' "$1"
  timeout --kill-after=2 "$2" "${@:3}" || result="FAILED with status $?"
  [[ $result == passed ]] || status=1
  summary+=("$1: $result, in $((SECONDS - start)) s")
}

tests=$root/bin/train_test
sanitizer=$root/sanitizer/compute-sanitizer
if nvidia-smi -L 2>/dev/null; then
  # A card that dstrain refuses would only make the tests skip.
  export DSKIT_REQUIRE_GPU=1
  part 'Tests' 130 "$tests" --gtest_filter='*Gpu*:*Cuda*'
  # Only our kernels: cuDNN's take minutes under it.
  part 'compute-sanitizer' 60 "$sanitizer" --target-processes all --error-exitcode 1 \
    --report-api-errors no --kernel-name kns=EachKernel "$tests" --gtest_filter='GpuKernels.*:*Cuda*'
  part 'Benchmarks' 280 "$root/bin/dskit_bench" train/gpu
else
  summary+=('There is no card: NOTHING HAS RUN ON A GPU. This was a rehearsal on the CPU.')
  part 'Tests' 130 "$tests" --gtest_filter='*Gpu*:*Cuda*:SelfCheck.*'
  part 'compute-sanitizer starts' 60 "$sanitizer" --version
  part 'Benchmarks' 280 "$root/bin/dskit_bench" train/gpu-rehearsal
fi
printf '\n'
printf '%s\n' "${summary[@]}"
exit $status
