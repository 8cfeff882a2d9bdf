#!/usr/bin/env bash
# One campaign on a Slurm cluster: an array of shards, then a job that merges them and draws the
# dashboard of all nights so far.
#
#   sbatch --array=0-15 --cpus-per-task=32 --time=8:30:00 \
#     deploy/campaign.sbatch build/derail /shared/derail --time 8h
#
# The arguments are the program, a folder that every node sees, and the options of `run`.
# MERGE_OPTIONS in the environment adds options of `merge`, such as --fail-unreached.
#
#   FOLDER/shards/JOB/N    what each task of the array found
#   FOLDER/nights/JOB      the merged campaign, with summary.txt and junit.xml
#   FOLDER/dashboard.html
#
# A task that is preempted or requeued resumes where it stopped. The merge job fails if a law
# broke or a shard is incomplete.
#
#SBATCH --job-name=derail
#SBATCH --array=0-3
#SBATCH --requeue
#SBATCH --open-mode=append
set -euo pipefail

search() {
  local program=$1 folder=$2
  shift 2
  local night=$SLURM_ARRAY_JOB_ID
  # The first task books the merge, which waits for the whole array however its tasks end.
  if [[ $SLURM_ARRAY_TASK_ID == "$SLURM_ARRAY_TASK_MIN" && ${SLURM_RESTART_COUNT:-0} == 0 ]]; then
    local merge
    printf -v merge '%q ' "$program" "$folder" "$night"
    printf '#!/usr/bin/env bash\nset -euo pipefail\n%s\nconclude %s\n' "$(declare -f conclude)" "$merge" |
      sbatch --job-name=derail-merge --dependency="afterany:$night" \
        --partition="$SLURM_JOB_PARTITION" ${SLURM_JOB_ACCOUNT:+"--account=$SLURM_JOB_ACCOUNT"}
  fi
  # derail reads its shard from Slurm's variables. exec lets Slurm's SIGTERM reach it.
  exec "$program" run --out "$folder/shards/$night/$SLURM_ARRAY_TASK_ID" "$@"
}

conclude() {
  local program=$1 folder=$2 night=$3 status=0
  local out=$folder/nights/$night shards=() nights=() options store
  read -ra options <<<"${MERGE_OPTIONS:-}"
  shopt -s nullglob
  for store in "$folder/shards/$night"/*/results.sqlite; do shards+=("${store%/*}"); done
  mkdir -p "$out"
  "$program" merge "${shards[@]}" --out "$out" --junit "$out/junit.xml" "${options[@]}" |
    tee "$out/summary.txt" || status=$?
  for store in "$folder"/nights/*/results.sqlite; do nights+=("${store%/*}"); done
  "$program" report "${nights[@]}" --out "$folder/dashboard.html"
  return "$status"
}

if (($# < 2)) || [[ -z ${SLURM_ARRAY_JOB_ID:-} ]]; then
  echo "Usage: sbatch --array=0-N deploy/campaign.sbatch PROGRAM FOLDER [OPTIONS OF RUN]" >&2
  exit 2
fi
search "$@"
