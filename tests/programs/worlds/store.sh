#!/bin/sh
# Serves the `kv` workload from a file for each key. Any error ends it.
set -eu
field() { echo "$request" | sed -nE "s/.*\"$1\": *\"?([[:alnum:]]+).*/\1/p"; }

sync .
while read -r request; do
  file=key-$(field key)
  reply=null
  case $(field op) in
    get) [ ! -e "$file" ] || reply=$(cat "$file") ;;
    delete) rm -f "$file" ;;
    put)
      field value >new
      sync new
      mv new "$file"
      ;;
  esac
  sync .
  echo "{\"ok\":$reply}"
done
