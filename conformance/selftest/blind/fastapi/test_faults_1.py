"""A probe for each fault of faults-1.toml, under the fault's name. It holds on the clean host and not on the faulty."""

import json
from pathlib import Path

import httpx
import pytest
from conftest import (
    AGENT,
    OTHER_AGENT,
    Fault,
    Host,
    Probe,
    body_of,
    events_of,
    eventually,
    holds,
    load_faults,
    script,
)

FAULTS = load_faults("faults-1.toml")
PROBES: dict[str, Probe] = {}

HOUR = 3_600_000
STALL = {"sleep": HOUR}
TURNS = script({"echo": "turns"})


def probe(function: Probe) -> Probe:
    PROBES[function.__name__.replace("_", "-")] = function
    return function


@probe
def token_reused_after_crash(host: Host) -> bool:
    old = host.file("token")
    host.kill()
    host.start()
    return host.request("GET", "/v1/agents", {"Authorization": f"Bearer {old}"}).status_code == 401


@probe
def listener_never_reopens(host: Host) -> bool:
    for agent in body_of(host.request("GET", "/v1/agents")):
        host.control("local-scripts", agent=agent["id"], enabled=False)
    assert not (host.automation / "url").exists()
    host.control("local-scripts", agent=AGENT, enabled=True)
    return (host.automation / "url").exists() and host.get("pending").status_code == 200


@probe
def resent_run_loses_payload(host: Host) -> bool:
    delivery = host.run(payload="Build 41 passed.\n" + script({"approve": "deploy"}, {"echo": "input"}))
    host.pending("approvals")
    host.restart()
    assert eventually(lambda: host.status(delivery) == "completed" or body_of(host.get("pending"))["approvals"])
    for approval in body_of(host.get("pending"))["approvals"]:
        body_of(host.post(f"approvals/{approval['requestId']}/respond", {"decision": "accept"}))
    return "Build 41 passed." in host.ended(delivery)["answer"]


@probe
def no_reminder_without_payload(host: Host) -> bool:
    # With no payload there is no script to echo the input, so it is read from the conversation.
    host.play({"await": {"note": "Publish the notes."}})
    host.ended(host.run())
    messages = host.control("agent-history", agent=AGENT)["messages"]
    return "Publish the notes." in [message["content"] for message in messages if message["role"] == "user"][-1]


@probe
def wait_limit_shared_by_agents(host: Host) -> bool:
    wait = {"await": {"note": "Later."}}
    assert host.play(*[wait] * 20)["status"] == "completed"
    return bool(host.play(wait, agent=OTHER_AGENT)["status"] == "completed")


@probe
def reset_timer_in_wrong_unit(host: Host) -> bool:
    host.control("set-usage-limit", agent=AGENT, resetsIn=1500)
    delivery = host.run(payload="The job ended.")
    assert host.status(delivery) == "queued"
    return eventually(lambda: host.status(delivery) == "completed", timeout=4)


@probe
def numeric_keys_collide(host: Host) -> bool:
    return host.send("Reply 1 in thread 7", key="7.1") != host.send("Reply 10 in thread 7", key="7.10")


@probe
def retries_are_free(host: Host) -> bool:
    for _ in range(30):
        host.send("Hello", key="same")
    return host.post("messages", {"text": "Hello", "clientMessageId": "other"}).status_code == 429


@probe
def silent_turn_repeats_old_answer(host: Host) -> bool:
    host.play({"say": "The tests pass."})
    return host.play({"think": "Nothing to add."})["answer"] is None


@probe
def null_account_ignored(host: Host) -> bool:
    spare = host.ready["target"]["spareAccount"]["id"]
    assert body_of(host.post("settings", {"providerAccountId": spare}))["providerAccountId"] == spare
    return bool(body_of(host.post("settings", {"providerAccountId": None}))["providerAccountId"] != spare)


@probe
def effort_checked_against_old_model(host: Host) -> bool:
    body_of(host.post("settings", {"model": "claude-haiku"}))
    return host.post("settings", {"model": "claude-opus-5-5", "reasoningEffort": "high"}).status_code == 200


@probe
def new_chat_ignores_held_queue(host: Host) -> bool:
    host.control("set-usage-limit", agent=AGENT, resetsIn=HOUR)
    assert host.status(host.send("Go on with the plan.")) == "queued"
    return host.post("context/clear").status_code == 409


@probe
def only_first_secret_redacted(host: Host) -> bool:
    first, second = "first" * 8, "second" * 8
    host.send(script({"approve": f"mirror --from 'Bearer {first}' --to 'Bearer {second}'"}))
    command = host.pending("approvals")["command"]
    assert first not in command
    return second not in command


@probe
def answer_keeps_first_value(host: Host) -> bool:
    labels = ["Debug", "Release"]
    delivery = host.send(script({"ask": {"id": "build", "question": "Which builds?", "options": labels}}))
    body_of(host.post(f"prompts/{host.pending('prompts')['requestId']}/answer", {"answers": {"build": labels}}))
    return bool(host.ended(delivery)["answer"] == "Debug, Release")


@probe
def approval_outlives_local_scripts(host: Host) -> bool:
    host.send(script({"approve": "git push"}))
    request_id = host.pending("approvals")["requestId"]
    host.control("local-scripts", agent=AGENT, enabled=False)
    return host.post(f"approvals/{request_id}/respond", {"decision": "accept"}).is_client_error


@probe
def body_limit_in_kilobytes(host: Host) -> bool:
    return host.post("messages", {"text": "x" * 32_500, "clientMessageId": "long"}).status_code == 202


@probe
def host_port_not_compared(host: Host) -> bool:
    return host.request("GET", "/v1/agents", {"Host": "127.0.0.1"}).status_code == 403


@probe
def stream_without_charset(host: Host) -> bool:
    with host.stream(script({"say": "我是一个"})) as reply:
        # This is how `requests` decodes a reply of type text/*.
        text = reply.read().decode(reply.charset_encoding or "latin-1")
    return bool(json.loads(text.rpartition("data: ")[2])["content"] == "我是一个")


@probe
def rag_history_off_by_default(host: Host) -> bool:
    rag = {"engine": "rag", "config_id": host.ready["target"]["knowledgeBase"]}
    conversation = host.task("How do people sign in?", **rag)[0]["conversation_id"]
    return bool(host.task(TURNS, conversation_id=conversation, **rag)[-1]["content"] == "1")


@probe
def default_request_id_made_once(host: Host) -> bool:
    return bool(host.task("One")[0]["request_id"] != host.task("Two")[0]["request_id"])


@probe
def new_conversation_leaves_topic(host: Host) -> bool:
    topic = host.task("One")[0]["topic_id"]
    return bool(host.task("Two", topic_id=topic)[0]["topic_id"] == topic)


@probe
def metadata_strings_only(host: Host) -> bool:
    with host.stream("Report", metadata={"source": "cron", "attempt": 2}) as reply:
        return reply.status_code == 200 and list(events_of(reply))[-1]["type"] == "done"


@probe
def error_event_lacks_error_field(host: Host) -> bool:
    last = host.task(script({"fail": "No disk"}))[-1]
    assert last["type"] == "error"
    return last.get("error") == "No disk"


@probe
def cancel_leaves_stream_open(host: Host) -> bool:
    with host.stream(script(STALL), timeout=3) as reply:
        events = events_of(reply)
        assert host.cancel(next(events)["request_id"])["success"]
        try:
            list(events)
        except httpx.ReadTimeout:
            return False
    return True


@probe
def conversations_forgotten_at_restart(host: Host) -> bool:
    first = host.task("Remember this.")[0]
    host.restart()
    last = host.task(TURNS, topic_id=first["topic_id"], conversation_id=first["conversation_id"])[-1]
    return bool(last["content"] == "1")


def test_each_fault_has_one_probe() -> None:
    assert sorted(fault.name for fault in FAULTS) == sorted(PROBES)


@pytest.mark.parametrize("fault", FAULTS, ids=[fault.name for fault in FAULTS])
def test_probe_shows_fault(fault: Fault, tmp_path: Path) -> None:
    assert holds(PROBES[fault.name], tmp_path / "clean"), "the probe does not hold on the clean host"
    assert not holds(PROBES[fault.name], tmp_path / "faulty", fault), "the probe holds on the faulty host"
