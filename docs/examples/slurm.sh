#!/bin/sh
# Runs a suite as a Slurm job array, a shard to a node, and then merges the shards.
#
#   slurm.sh SUITE FOLDER SHARDS
#
# The result is FOLDER/merged. Every node must see FOLDER, the suite and its programs at the same
# paths. Set SBATCH_PARTITION and SBATCH_TIMELIMIT as your cluster needs.
set -eu
: "${3:?usage: slurm.sh SUITE FOLDER SHARDS}"
mkdir -p "$2"

array=$(sbatch --parsable --exclusive --array="1-$3" --output="$2/log-%a.txt" /dev/stdin "$@" <<'JOB'
#!/bin/sh
shard=$2/shard-$SLURM_ARRAY_TASK_ID
# A task that was requeued goes on where it stopped.
if [ -e "$shard/run_config.json" ]; then exec benchdrive resume "$shard"; fi
exec benchdrive suite "$1" --shard "$SLURM_ARRAY_TASK_ID/$3" --out "$shard"
JOB
)

# After any ending: merge names a shard that is missing or unfinished.
sbatch --parsable --dependency="afterany:${array%%;*}" --output="$2/log-merge.txt" /dev/stdin "$2" <<'JOB'
#!/bin/sh
exec benchdrive merge --out "$1/merged" "$1"/shard-*
JOB
