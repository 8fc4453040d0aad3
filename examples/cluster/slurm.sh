#!/usr/bin/env bash
# sbatch slurm.sh SPEC [FLAG...]
# One task for each card. Two minutes before its time is up the run takes a checkpoint; submit the
# same command to go on, on these machines or others.
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=8
#SBATCH --gpus-per-node=8
#SBATCH --cpus-per-task=8
#SBATCH --time=4:00:00
#SBATCH --signal=USR1@120
#SBATCH --requeue
set -euo pipefail
MASTER_ADDR=$(scontrol show hostnames "$SLURM_JOB_NODELIST" | sed -n 1p)
export MASTER_ADDR MASTER_PORT=${MASTER_PORT:-$((20000 + SLURM_JOB_ID % 10000))}
exec srun --cpus-per-task="$SLURM_CPUS_PER_TASK" dstrain "$@"
