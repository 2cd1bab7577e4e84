#!/usr/bin/env bash
# Runs the suite with the action's inputs, which are in INPUT_*, as its flags.
set -euo pipefail

input() {
  local variable
  variable=INPUT_$(tr 'a-z-' 'A-Z_' <<<"$1")
  printf %s "${!variable:-}"
}

reports=$(input reports)
flags=("--json=$reports/report.json" "--junit=$reports/junit.xml" "--html=$reports/report.html" "--failures=$reports")
for name in spawn openbot winclaw target baseline timeout silence seed cases; do
  value=$(input "$name")
  if [[ -n $value ]]; then flags+=("--$name=$value"); fi
done
for name in disposable scripted strict no-skips; do
  case $(input "$name") in
    true) flags+=("--$name") ;;
    false | '') ;;
    *) echo "::error::The input $name has to be true or false." && exit 2 ;;
  esac
done
while read -r pattern; do
  if [[ -n $pattern ]]; then flags+=("--only=$pattern"); fi
done <<<"$(input only)"

exec agentwire-conformance run "${flags[@]}"
