#!/usr/bin/env bash
# One campaign on a Slurm cluster: an array of shards, then a job that merges them and draws the
# dashboard of all nights so far.
#
#   sbatch --array=0-15 --cpus-per-task=32 --time=8:30:00 \
#     deploy/campaign.sbatch build/derail /shared/derail --time 8h
#
# The arguments are the program, a folder that every node sees, and the options of `run`.
# MERGE_OPTIONS in the environment adds options of `merge`, such as --fail-unreached.
# MERGE_SBATCH_OPTIONS adds options of `sbatch` for the merge job, which otherwise asks for 30
# minutes in the array's partition, account, QOS and reservation.
#
#   FOLDER/shards/JOB/N          what each task of the array found
#   FOLDER/shards/JOB/merge.sh   the merge job, which can also be run by hand
#   FOLDER/nights/JOB            the merged campaign, with summary.txt and junit.xml
#   FOLDER/dashboard.html
#
# A task that is preempted or requeued resumes where it stopped. The merge job fails if a law
# broke, a shard is incomplete or the campaign proved nothing.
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
  local shards=$folder/shards/$night
  mkdir -p "$shards"
  # The search is worth its time even if the merge must be started by hand.
  submit_merge "$program" "$folder" "$night" 9>>"$shards/merge.job" ||
    echo "Could not submit the merge. Unless another task does, run $shards/merge.sh" \
      "once the array has ended." >&2
  # derail reads its shard from Slurm's variables. exec lets Slurm's SIGTERM reach it.
  exec "$program" run --out "$shards/$SLURM_ARRAY_TASK_ID" "$@"
}

# Submits a job that waits for the whole array, however its tasks end. Any launch of any task may
# fail, so each calls this, and the first to succeed says so in merge.job, on descriptor 9.
submit_merge() {
  local night=$3 shards=$2/shards/$3 arguments options job
  flock 9 || return
  [[ ! -s $shards/merge.job ]] || return 0
  printf -v arguments '%q ' "$@"
  printf '#!/usr/bin/env bash\nset -euo pipefail\ncd %q\nMERGE_OPTIONS=%q\n%s\nconclude %s\n' \
    "$PWD" "${MERGE_OPTIONS:-}" "$(declare -f conclude)" "$arguments" >"$shards/merge.sh" || return
  chmod +x "$shards/merge.sh"
  read -ra options <<<"${MERGE_SBATCH_OPTIONS:-}"
  job=$(sbatch --parsable --job-name=derail-merge --dependency="afterany:$night" \
    --time=30 --time-min=5 --partition="$SLURM_JOB_PARTITION" \
    ${SLURM_JOB_ACCOUNT:+"--account=$SLURM_JOB_ACCOUNT"} ${SLURM_JOB_QOS:+"--qos=$SLURM_JOB_QOS"} \
    ${SLURM_JOB_RESERVATION:+"--reservation=$SLURM_JOB_RESERVATION"} \
    "${options[@]}" <"$shards/merge.sh") || return
  echo "The merge is job $job." | tee -a "$shards/merge.job"
}

conclude() {
  local program=$1 folder=$2 night=$3 status=0
  local out=$folder/nights/$night shards=() nights=() options store
  read -ra options <<<"$MERGE_OPTIONS"
  shopt -s nullglob
  # A task that is requeued after this needs a merge of its own.
  rm -f "$folder/shards/$night/merge.job"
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
