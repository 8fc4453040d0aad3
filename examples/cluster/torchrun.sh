#!/usr/bin/env bash
# torchrun.sh HOST:PORT MACHINES CARDS SPEC [FLAG...]
# Run it on each machine. HOST is one of them, and CARDS the number that each has. If a rank is
# lost, torchrun starts them all again, and they go on from the last checkpoint.
set -euo pipefail
exec torchrun --nnodes "$2" --nproc-per-node "$3" --max-restarts 3 \
  --rdzv-backend c10d --rdzv-endpoint "$1" --rdzv-id dstrain \
  --no-python dstrain "${@:4}"
