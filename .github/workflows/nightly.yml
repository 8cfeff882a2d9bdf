# The nightly campaign: one build, a matrix of shards, a canary, then the merge and the dashboard.
# Each night's `dashboard` artifact shows all earlier nights too. Artifacts expire, so the nights
# are kept in the Git reference HISTORY, which a clone does not fetch.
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

concurrency: nightly

defaults:
  run:
    shell: bash

env:
  TIME: ${{ inputs.time || '5h' }}
  HISTORY: refs/nights/${{ github.ref_name }}
  # What the program needs at run time.
  LIBRARIES: libboost-context1.74.0 libdw1 libfmt9 libglib2.0-0 libseccomp2 libsqlite3-0
    libtomlplusplus3 libzydis4.0

jobs:
  # Shards merge only if one executable ran them all.
  build:
    runs-on: ubuntu-latest
    container: debian:12
    steps:
      - run: apt-get update -qq && apt-get install -y -qq git
      - uses: actions/checkout@v6
      - run: |
          git config --global --add safe.directory "$PWD"
          ./dev build derail
      - uses: actions/upload-artifact@v7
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
      - uses: actions/download-artifact@v8
        with:
          name: program
      - run: apt-get update -qq && xargs apt-get install -y -qq <<<"$LIBRARIES" && chmod +x derail
      # A broken law is for the merge to judge. Each artifact holds a folder named for its shard,
      # since a download that matches only one artifact makes no folder for it.
      - env:
          SHARD: ${{ strategy.job-index }}/${{ strategy.job-total }}
        run: ./derail run --time "$TIME" --shard "$SHARD" --out "shards/${SHARD%/*}" || (($? == 1))
      - if: always()
        uses: actions/upload-artifact@v7
        with:
          name: shard-${{ matrix.shard }}
          path: shards
          retention-days: 7
          overwrite: true

  # A green night means something only if this build can still find, shrink and replay a bug.
  canary:
    needs: build
    runs-on: ubuntu-latest
    container: debian:12
    timeout-minutes: 20
    steps:
      - uses: actions/download-artifact@v8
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
    permissions:
      contents: write
    steps:
      - run: apt-get update -qq && xargs apt-get install -y -qq ca-certificates git <<<"$LIBRARIES"
      - uses: actions/checkout@v6
      - uses: actions/download-artifact@v8
        with:
          name: program
      - uses: actions/download-artifact@v8
        with:
          pattern: shard-*
          merge-multiple: true
          path: shards

      - name: Fetch the earlier nights
        id: history
        run: |
          git config --global --add safe.directory "$PWD"
          mkdir dashboard
          kept=$(git ls-remote origin "$HISTORY")
          if [[ -n $kept ]]; then
            git fetch --depth=1 origin "$HISTORY:$HISTORY"
            git archive "$HISTORY" | tar -x -C dashboard
          else
            echo "::notice::There is no $HISTORY yet, so the dashboard starts with this night"
          fi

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

      - name: Keep this night
        if: ${{ !cancelled() && steps.history.outcome == 'success' }}
        run: |
          export GIT_INDEX_FILE=$RUNNER_TEMP/nights-index
          git -C dashboard --git-dir=../.git --work-tree=. add --force nights
          parent=$(git for-each-ref --format='%(objectname)' "$HISTORY")
          commit=$(git -c user.name=nightly -c user.email= commit-tree "$(git write-tree)" \
            ${parent:+-p "$parent"} -m "Add night $GITHUB_RUN_ID")
          git push origin "$commit:$HISTORY"

      - name: Draw the dashboard
        if: ${{ !cancelled() }}
        run: ./derail report dashboard/nights/* --out dashboard/index.html

      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v7
        with:
          name: dashboard
          path: dashboard
          overwrite: true
