#!/usr/bin/env bash
# Runs a long job, then wakes an agent's routine with how it ended. It needs curl and jq, and exits as the job did.
set -uo pipefail

if (($# < 3)) || [[ -z ${OPENBOT_AUTOMATION_DIR:-} ]]; then
  echo "usage: OPENBOT_AUTOMATION_DIR=DIR report-job.sh AGENT ROUTINE COMMAND..." >&2
  exit 2
fi
path=$(jq -rn --arg agent "$1" --arg routine "$2" '@uri "/v1/agents/\($agent)/routines/\($routine)/run"') || exit
shift 2

log=$(mktemp) || exit
trap 'rm -f "$log"' EXIT
"$@" 2>&1 | tee "$log"
code=${PIPESTATUS[0]}

# A payload holds 4,000 characters. The files are read only now, since OpenBot may have restarted meanwhile, and the
# token stays out of the arguments. There is no second try: a run has no retry key, so it could start twice.
tail -c 3000 "$log" |
  jq -Rs --arg job "$*" --arg code "$code" '{payload: "\($job[:200]) ended with code \($code). Its last output:\n\(.)"}' |
  curl -fsS --noproxy '*' --max-time 30 -o /dev/null "$(cat "$OPENBOT_AUTOMATION_DIR/url")$path" \
    -H @"$OPENBOT_AUTOMATION_DIR/headers" -H 'Content-Type: application/json' --data-binary @- ||
  echo "report-job.sh: the report may not have reached OpenBot" >&2
exit "$code"
