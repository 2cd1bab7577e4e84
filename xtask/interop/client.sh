#!/usr/bin/env bash
# Drives both APIs with curl, as the vendors' pages do.
set -euo pipefail

text='构建完成 🙂'
json=(--silent --show-error --fail-with-body --max-time 60 -H 'Content-Type: application/json')

openbot() { curl "${json[@]}" -H @"$OPENBOT_AUTOMATION_DIR/headers" "$(cat "$OPENBOT_AUTOMATION_DIR/url")$1" "${@:2}"; }
winclaw() { curl "${json[@]}" -N -X POST "$WINCLAW_LOCAL_BASE_URL/api/external/tasks/$1" -d "$2"; }
field() { sed -n "s/.*\"$1\": *\"\([^\"]*\)\".*/\1/p" <<<"$2"; }
expect() { [[ $1 == *"$2"* ]] || { echo "expected $2 in: $1" >&2 && exit 1; }; }

# A run carries its payload to the agent.
receipt=$(openbot /v1/agents/agent-1/routines/routine-1/run -X POST \
  -d '{"payload": "'"$text"'\n#script [{\"echo\": \"input\"}]"}')
delivery=
until [[ $delivery == *completed* ]] || ((SECONDS > 60)); do
  delivery=$(openbot "/v1/agents/agent-1/deliveries/$(field deliveryId "$receipt")")
done
expect "$delivery" "$text"

# A task streams its answer, and a second one continues its conversation.
first=$(winclaw stream '{"prompt": "'"$text"'\n#script [{\"echo\": \"input\"}]", "engine": "pc_manager", "config_id": "default"}')
expect "$(grep '^data: .*"done"' <<<"$first")" "$text"
ids='"topic_id": "'$(field topic_id "$first")'", "conversation_id": "'$(field conversation_id "$first")'"'
second=$(winclaw stream '{"prompt": "#script [{\"echo\": \"turns\"}]", '"$ids"'}')
expect "$(field content "$(grep '^data: .*"done"' <<<"$second")")" 1

# The id of a running task arrives in time to cancel it, and then the stream ends.
winclaw stream '{"prompt": "#script [{\"sleep\": 600000}]"}' | while read -r line; do
  request=$(field request_id "$line")
  if [[ -n $request ]]; then
    expect "$(winclaw cancel '{"request_id": "'"$request"'"}')" true
  fi
done
