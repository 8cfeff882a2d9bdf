# The nightly campaign: one build, a matrix of shards, a canary, then the merge and the dashboard.
# Each night's `dashboard` artifact holds all earlier nights too, and the next night starts from it.
name: nightly

on:
  schedule:
    - cron: "17 1 * * *"
  workflow_dispatch:
    inputs:
      time:
        description: How long each shard searches (a hosted runner allows up to 5h30m)
        default: 5h

permissions:
  contents: read
  actions: read

concurrency: nightly

defaults:
  run:
    shell: bash

env:
  TIME: ${{ inputs.time || '5h' }}
  # What the program needs at run time.
  LIBRARIES: libboost-context1.74.0 libfmt9 libsqlite3-0 libtomlplusplus3

jobs:
  # Shards merge only if one executable ran them all.
  build:
    runs-on: ubuntu-latest
    container: debian:12
    steps:
      - run: apt-get update -qq && apt-get install -y -qq git
      - uses: actions/checkout@v4
      - run: |
          git config --global --add safe.directory "$PWD"
          ./dev build derail
      - uses: actions/upload-artifact@v4
        with:
          name: program
          path: build/derail
          retention-days: 7

  search:
    needs: build
    runs-on: ubuntu-latest
    container: debian:12
    timeout-minutes: 355
    strategy:
      fail-fast: false
      matrix:
        shard: [0, 1, 2, 3]
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: program
      - run: apt-get update -qq && xargs apt-get install -y -qq <<<"$LIBRARIES" && chmod +x derail
      # A broken law is for the merge to judge.
      - env:
          SHARD: ${{ strategy.job-index }}/${{ strategy.job-total }}
        run: ./derail run --time "$TIME" --shard "$SHARD" --out shard || (($? == 1))
      - if: always()
        uses: actions/upload-artifact@v4
        with:
          name: shard-${{ matrix.shard }}
          path: shard
          retention-days: 7
          overwrite: true

  # A green night means something only if this build can still find, shrink and replay a bug.
  canary:
    needs: build
    runs-on: ubuntu-latest
    container: debian:12
    timeout-minutes: 20
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: program
      - run: apt-get update -qq && xargs apt-get install -y -qq jq <<<"$LIBRARIES" && chmod +x derail
      - name: Find a planted bug, a different one each night
        run: |
          bug=$(./derail list --json | jq -er ".bugs[$GITHUB_RUN_NUMBER % (.bugs | length)].name")
          status=0
          ./derail run --bug "$bug" --time 10m --fail-fast --json >canary.json || status=$?
          ((status == 1)) || { echo "::error::The planted bug $bug was not found"; exit 1; }
          found=$(jq -er '.failures[0].case' canary.json)
          status=0
          ./derail replay "$found" || status=$?
          ((status == 1)) || { echo "::error::The case of $bug does not fail again"; exit 1; }

  report:
    needs: [build, search, canary]
    if: ${{ !cancelled() && needs.build.result == 'success' }}
    runs-on: ubuntu-latest
    container: debian:12
    steps:
      - run: apt-get update -qq && xargs apt-get install -y -qq ca-certificates gh <<<"$LIBRARIES"
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          name: program
      - uses: actions/download-artifact@v4
        with:
          pattern: shard-*
          path: shards

      - name: Fetch the earlier nights
        id: history
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          previous=$(gh api "repos/$GH_REPO/actions/artifacts?name=dashboard&per_page=100" --jq '
            [.artifacts[] | select((.expired | not)
              and .workflow_run.head_branch == env.GITHUB_REF_NAME
              and .workflow_run.head_repository_id == .workflow_run.repository_id)]
            | max_by(.created_at) | .workflow_run.id // empty')
          [[ -z $previous ]] || gh run download "$previous" --name dashboard --dir dashboard

      - name: Merge the shards
        run: |
          chmod +x derail
          night=dashboard/nights/$GITHUB_RUN_ID
          known=()
          [[ ! -f known.toml ]] || known=(--known known.toml)
          status=0
          ./derail merge shards/* --out "$night" --junit "$night/junit.xml" --fail-unreached \
            "${known[@]}" | tee summary.txt || status=$?
          sed 's/^/    /' summary.txt >>"$GITHUB_STEP_SUMMARY"
          exit "$status"

      - name: Draw the dashboard
        if: ${{ !cancelled() }}
        run: ./derail report dashboard/nights/* --out dashboard/index.html

      # Without the earlier nights this would replace the history with one night.
      - if: ${{ !cancelled() && steps.history.outcome == 'success' }}
        uses: actions/upload-artifact@v4
        with:
          name: dashboard
          path: dashboard
          overwrite: true
