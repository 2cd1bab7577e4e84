"""Shows that each fault of faults-1.toml is real: its probe holds on the clean host and not on the faulty one."""

import json
from collections.abc import Callable

import pytest
import requests
from conftest import (
    AGENT,
    Host,
    Json,
    eventually,
    expect,
    load_faults,
    script,
    wait_for,
)

FAULTS = load_faults("faults-1.toml")
PROBES: dict[str, Callable[[Host], bool]] = {}

HOUR_MS = 3_600_000
ASK = {"ask": {"id": "build", "question": "Which one?"}}


def probe(function: Callable[[Host], bool]) -> Callable[[Host], bool]:
    """Registers the probe of the fault that has the function's name."""
    PROBES[function.__name__.replace("_", "-")] = function
    return function


# OpenBot: files, access and guards


@probe
def token_outlives_restart(host: Host) -> bool:
    old = host.file("token")
    host.restart()
    expect(host.openbot("GET", "/v1/agents"))
    return host.openbot("GET", "/v1/agents", {"Authorization": f"Bearer {old}"}).status_code == 401


@probe
def files_stay_after_last_switch_off(host: Host) -> bool:
    for agent in expect(host.openbot("GET", "/v1/agents")):
        host.control("local-scripts", agent=agent["id"], enabled=False)
    return not any((host.automation / name).exists() for name in ("url", "token", "headers"))


@probe
def token_checked_before_origin(host: Host) -> bool:
    return host.openbot("GET", "/v1/agents", {"Origin": host.file("url"), "Authorization": None}).status_code == 403


@probe
def approval_ignores_switch(host: Host) -> bool:
    host.send(script({"approve": "make release"}))
    request_id = host.pending("approvals")["requestId"]
    host.control("local-scripts", agent=AGENT, enabled=False)
    return host.post(f"approvals/{request_id}/respond", {"decision": "accept"}).status_code == 403


# OpenBot: routine runs


@probe
def unknown_wait_id_wakes_all(host: Host) -> bool:
    first = host.ended(host.send(script({"await": {"note": "first build"}})))["answer"]
    host.ended(host.send(script({"await": {"note": "second build"}})))
    event = {"waitId": first, "payload": script({"echo": "input"})}
    woken = host.ended(host.run(event))["answer"]
    assert "first build" in woken
    assert "second build" not in woken
    return "second build" not in host.ended(host.run(event))["answer"]


@probe
def resent_run_loses_payload(host: Host) -> bool:
    delivery_id = host.run({"payload": script(ASK, {"say": "exit code 7"})})
    host.pending("prompts")
    host.restart()
    wait_for(lambda: host.delivery(delivery_id)["status"] == "completed" or expect(host.get("pending"))["prompts"])
    for prompt in expect(host.get("pending"))["prompts"]:
        expect(host.post(f"prompts/{prompt['requestId']}/answer", {"answers": {"build": ["Debug"]}}))
    return "exit code 7" in host.ended(delivery_id)["answer"]


@probe
def no_wake_at_usage_reset(host: Host) -> bool:
    host.control("set-usage-limit", agent=AGENT, resetsIn=2000)
    delivery_id = host.run({"payload": "The build is over."})
    assert host.delivery(delivery_id)["status"] == "queued"
    return eventually(lambda: host.delivery(delivery_id)["status"] == "completed")


# OpenBot: messages and deliveries


@probe
def retry_keys_in_memory(host: Host) -> bool:
    first = host.send("Ship it.", key="ship-1")
    assert host.send("Ship it.", key="ship-1") == first
    host.ended(first)
    host.restart()
    return host.send("Ship it.", key="ship-1") == first


@probe
def answer_shown_while_running(host: Host) -> bool:
    delivery_id = host.send(script({"say": "Let me check."}, ASK))
    host.pending("prompts")
    delivery = host.delivery(delivery_id)
    assert delivery["status"] == "running"
    return delivery["answer"] is None


# OpenBot: settings and new chats


@probe
def null_account_ignored(host: Host) -> bool:
    spare = host.ready["target"]["spareAccount"]["id"]
    assert expect(host.post("settings", {"providerAccountId": spare}))["providerAccountId"] == spare
    return expect(host.post("settings", {"providerAccountId": None}))["providerAccountId"] != spare


@probe
def account_changes_mid_turn(host: Host) -> bool:
    delivery_id = host.send(script({"sleep": HOUR_MS}))
    wait_for(lambda: host.delivery(delivery_id)["status"] == "running")
    return host.post("settings", {"providerAccountId": host.ready["target"]["spareAccount"]["id"]}).status_code == 409


@probe
def new_chat_ignores_queue(host: Host) -> bool:
    host.control("set-usage-limit", agent=AGENT, resetsIn=HOUR_MS)
    assert host.delivery(host.send("Go on with that."))["status"] == "queued"
    return host.post("context/clear").status_code == 409


# OpenBot: pending requests


@probe
def only_first_secret_redacted(host: Host) -> bool:
    old, new = "sk-" + "a" * 24, "sk-" + "b" * 24
    host.send(script({"approve": f"rotate-key {old} {new}"}))
    command = host.pending("approvals")["command"]
    assert old not in command
    return new not in command


@probe
def request_id_from_question_id(host: Host) -> bool:
    answer = {"answers": {"build": ["Debug"]}}
    delivery_id = host.send(script(ASK))
    path = f"prompts/{host.pending('prompts')['requestId']}/answer"
    expect(host.post(path, answer))
    host.ended(delivery_id)
    host.send(script(ASK))
    host.pending("prompts")
    return host.post(path, answer).status_code == 409


@probe
def secret_question_answerable(host: Host) -> bool:
    host.send(script({"ask": {"id": "pin", "question": "What is the PIN?", "secret": True}}))
    prompt = host.pending("prompts")
    assert prompt["requiresOpenBot"]
    return not host.post(f"prompts/{prompt['requestId']}/answer", {"answers": {"pin": ["0000"]}}).ok


# OpenBot: limits


@probe
def retries_spend_no_limit(host: Host) -> bool:
    for _ in range(30):
        host.send("Once more.", key="same")
    return host.post("messages", {"text": "Something new.", "clientMessageId": "other"}).status_code == 429


@probe
def body_limit_counts_characters(host: Host) -> bool:
    def status(text: str) -> int:
        body = json.dumps({"text": text, "clientMessageId": "large"}, ensure_ascii=False).encode()
        assert len(body) > 32 * 1024
        headers = {"Content-Type": "application/json"}
        return host.openbot("POST", f"/v1/agents/{AGENT}/messages", headers, data=body).status_code

    assert status("e" * 36_000) == 413
    return status("\N{EURO SIGN}" * 12_000) == 413


# WinClaw: request fields and engines


@probe
def include_history_affects_pc_manager(host: Host) -> bool:
    first = host.task("Remember this.", engine="pc_manager")[0]
    ids = {name: first[name] for name in ("topic_id", "conversation_id")}
    events = host.task(script({"echo": "turns"}), engine="pc_manager", include_history=False, **ids)
    return events[-1]["content"] == "1"


@probe
def config_id_checked_for_pc_manager(host: Host) -> bool:
    assert host.winclaw("stream", {"prompt": "Hi.", "engine": "pc_manager", "config_id": "default"}).ok
    return host.winclaw("stream", {"prompt": "Hi.", "engine": "pc_manager", "config_id": "nightly"}).ok


@probe
def new_conversation_ignores_topic(host: Host) -> bool:
    topic_id = host.task("Monday's report.")[0]["topic_id"]
    return host.task("Tuesday's report.", topic_id=topic_id)[0]["topic_id"] == topic_id


# WinClaw: the stream


@probe
def etag_buffers_stream(host: Host) -> bool:
    assert host.task("Hi.")[-1]["type"] == "done"
    try:
        with host.stream(script({"sleep": HOUR_MS})) as events:
            return next(events)["type"] == "task"
    except requests.ReadTimeout:
        return False


@probe
def stream_lacks_charset(host: Host) -> bool:
    greeting = "\u65e9\u5b89"
    return host.task(script({"say": greeting}))[-1]["content"] == greeting


@probe
def error_event_lacks_error_field(host: Host) -> bool:
    last = host.task(script({"fail": "The disk is full."}))[-1]
    assert last["type"] == "error"
    return last.get("error") == "The disk is full."


# WinClaw: history and cancelling


@probe
def done_names_unsaved_message(host: Host) -> bool:
    first, *_, done = host.task("Hi.")
    messages = host.control("conversation-history", conversation=first["conversation_id"])["messages"]
    [saved] = [message for message in messages if message["role"] == "assistant"]
    return saved["id"] == done["assistant_message_id"]


@probe
def cancel_leaves_work_running(host: Host) -> bool:
    with host.stream(script({"sleep": 4000}, {"tool": {"name": "deploy", "output": "Deployed."}})) as events:
        assert expect(host.winclaw("cancel", {"request_id": next(events)["request_id"]}))["success"]
        return not any(event["type"] == "tool_call" for event in events)


each_fault = pytest.mark.parametrize("fault", FAULTS, ids=lambda fault: fault["name"])


def test_faults_and_probes_pair_up() -> None:
    assert sorted(fault["name"] for fault in FAULTS) == sorted(PROBES)


@each_fault
def test_probe_holds_on_clean_host(fault: Json, start_host: Callable[..., Host]) -> None:
    assert PROBES[fault["name"]](start_host()) is True


@each_fault
def test_probe_does_not_hold_on_faulty_host(fault: Json, start_host: Callable[..., Host]) -> None:
    assert PROBES[fault["name"]](start_host(fault)) is False
