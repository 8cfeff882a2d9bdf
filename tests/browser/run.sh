#!/usr/bin/env bash
# Runs one file of browser tests, or exits with the status that CTest reports as skipped.
set -euo pipefail

if ! command -v node >/dev/null || ! command -v chromium >/dev/null ||
  [[ ! -d node_modules/playwright-core ]]; then
  echo "These tests need node, chromium and 'npm ci' in $PWD. ./dev test installs them."
  exit 77
fi
exec node --test "$1"
