#!/bin/sh
# Prolog= in slurm.conf. Slurm drains a node whose prolog fails, so this fails only when hopscope
# finds the machine at fault: never for a mistake in a config (2), or for a lack of a verdict (3).
# It calls no Slurm command, which a prolog must not.

# A prolog starts without a search path. If your MPI is a module, put its bin folder first.
HOPSCOPE=/usr/local/bin/hopscope
CONFIG=/etc/hopscope/health.toml
export PATH=/usr/local/bin:/usr/bin:/bin

verdict=$("$HOPSCOPE" run "$CONFIG" --launcher local --brief 2>&1)
status=$?
[ "$status" -eq 0 ] || logger -t hopscope -- "job $SLURM_JOB_ID: $verdict"
[ "$status" -ne 1 ]
