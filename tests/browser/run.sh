#!/usr/bin/env bash
# Runs one file of browser tests, or exits with the status that CTest reports as skipped.
set -euo pipefail

browser=chromium
[[ $1 != firefox* ]] || browser=firefox-esr
if ! command -v node >/dev/null || ! command -v "$browser" >/dev/null ||
  [[ ! -d node_modules/playwright-core ]]; then
  echo "These tests need node, $browser and 'npm ci' in $PWD. ./dev test installs them."
  exit 77
fi
exec node --test "$1"
