#!/bin/sh
# sbatch --nodes=16 acceptance.sbatch CONFIG
#SBATCH --job-name=hopscope
#SBATCH --exclusive
#SBATCH --mem=0
#SBATCH --time=30

# Once, without srun: hopscope starts its own steps on the allocation's nodes.
exec hopscope run "${1:?give a run description}" -o "hopscope-$SLURM_JOB_ID.json"
