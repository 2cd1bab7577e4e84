"""A probe for each fault of faults-2.toml, under the fault's name. It holds on the clean host and not on the faulty."""

from pathlib import Path

import httpx
import pytest
from conftest import (
    AGENT,
    ENDED,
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

FAULTS = load_faults("faults-2.toml")
PROBES: dict[str, Probe] = {}

MINUTE = 60_000
HOUR = 60 * MINUTE
STALL = {"sleep": HOUR}
TURNS = script({"echo": "turns"})
INPUT = script({"echo": "input"})


def probe(function: Probe) -> Probe:
    PROBES[function.__name__.replace("_", "-")] = function
    return function


def accept_next(host: Host) -> None:
    body_of(host.post(f"approvals/{host.pending('approvals')['requestId']}/respond", {"decision": "accept"}))


def task_is_done(host: Host, prompt: str, fields: dict[str, object]) -> bool:
    url = f"{host.ready['winclawUrl']}/api/external/tasks/stream"
    reply = host.http.post(url, json={"prompt": prompt, **fields})
    return reply.status_code == 200 and list(events_of(reply))[-1]["type"] == "done"


@probe
def files_left_at_quit(host: Host) -> bool:
    files = [host.automation / name for name in ("url", "headers", "token")]
    assert all(file.exists() for file in files)
    host.stop()
    return not any(file.exists() for file in files)


@probe
def switch_reseeded_at_start(host: Host) -> bool:
    agent = host.ready["target"]["offAgent"]
    host.control("local-scripts", agent=agent, enabled=True)
    host.ended(host.run(agent=agent), agent)
    host.restart()
    return host.post(f"routines/{agent}-report/run", {}, agent).status_code == 202


@probe
def agent_list_read_once(host: Host) -> bool:
    agent = host.ready["target"]["offAgent"]
    host.control("local-scripts", agent=agent, enabled=True)
    body_of(host.get("pending", agent))
    return agent in [each["id"] for each in body_of(host.request("GET", "/v1/agents"))]


@probe
def stale_wait_id_wakes_others(host: Host) -> bool:
    first = host.play({"await": {"note": "Tag the build."}})["answer"]
    host.play({"await": {"note": "Publish the notes."}})
    assert "Publish the notes." not in host.ended(host.run(payload=INPUT, waitId=first))["answer"]
    return "Publish the notes." not in host.ended(host.run(payload=INPUT, waitId=first))["answer"]


@probe
def queued_run_not_skipped(host: Host) -> bool:
    busy = host.send(script({"approve": "make"}))
    run = host.run("poll")
    assert host.status(run) == "queued"
    host.control("set-usage-limit", agent=AGENT, resetsIn=HOUR)
    accept_next(host)
    host.ended(busy)
    host.control("advance-clock", by=HOUR)
    return bool(host.ended(run)["status"] == "cancelled")


@probe
def woken_waits_keep_their_slots(host: Host) -> bool:
    wait = {"await": {"note": "Later."}}
    assert host.play(*[wait] * 20)["status"] == "completed"
    host.ended(host.run(payload="The job ended."))
    return bool(host.play(wait)["status"] == "completed")


@probe
def failed_turn_frees_its_key(host: Host) -> bool:
    text = script({"say": "Half of the mail is sent."}, {"fail": "No network"})
    first = host.send(text, key="mail")
    assert host.ended(first)["status"] == "failed"
    return host.send(text, key="mail") == first


@probe
def key_length_in_bytes(host: Host) -> bool:
    return host.post("messages", {"text": "Hello", "clientMessageId": "构建" * 30}).status_code == 202


@probe
def failure_reason_given_as_answer(host: Host) -> bool:
    delivery = host.play({"fail": "No disk"})
    assert delivery["status"] == "failed"
    return delivery["answer"] is None


@probe
def implied_provider_changes_mid_turn(host: Host) -> bool:
    assert host.status(host.send(script(STALL))) == "running"
    assert host.post("settings", {"provider": "codex"}).status_code == 409
    return host.post("settings", {"model": "codex-large"}).status_code == 409


@probe
def supported_effort_reset_by_new_model(host: Host) -> bool:
    body_of(host.post("settings", {"model": "codex-large", "reasoningEffort": "low"}))
    return bool(body_of(host.post("settings", {"model": "codex-mini"}))["reasoningEffort"] == "low")


@probe
def new_chat_drops_receipts(host: Host) -> bool:
    first = host.send("Deploy the build.", key="deploy")
    host.ended(first)
    body_of(host.post("context/clear"))
    return host.send("Deploy the build.", key="deploy") == first


@probe
def request_id_hashed_from_question(host: Host) -> bool:
    answer = {"answers": {"confirm": ["Yes"]}}
    delivery = host.send(script({"ask": {"id": "confirm", "question": "Run the tests?"}}))
    route = f"prompts/{host.pending('prompts')['requestId']}/answer"
    body_of(host.post(route, answer))
    host.ended(delivery)
    host.send(script({"ask": {"id": "confirm", "question": "Delete the branch?"}}))
    host.pending("prompts")
    return host.post(route, answer).status_code == 409


@probe
def approval_command_abridged(host: Host) -> bool:
    command = "git add " + " ".join(f"src/module_{number}.py" for number in range(40)) + " && git push --force"
    host.send(script({"approve": command}))
    return bool(host.pending("approvals")["command"] == command)


@probe
def accept_is_remembered(host: Host) -> bool:
    text = script({"approve": "git push"})
    first = host.send(text)
    accept_next(host)
    host.ended(first)
    second = host.send(text)
    assert eventually(lambda: host.status(second) in ENDED or body_of(host.get("pending"))["approvals"])
    return host.status(second) == "running"


@probe
def refused_requests_use_up_the_hour(host: Host) -> bool:
    late = {"text": "Hello", "clientMessageId": "late"}
    for _ in range(30):
        host.send("Hello")
    host.control("advance-clock", by=30 * MINUTE)
    for _ in range(30):
        assert host.post("messages", late).is_client_error
        host.control("advance-clock", by=MINUTE // 2)
    host.control("advance-clock", by=20 * MINUTE)
    return host.post("messages", late).status_code == 202


@probe
def own_origin_let_through(host: Host) -> bool:
    return host.request("GET", "/v1/agents", {"Origin": host.file("url")}).status_code == 403


@probe
def history_switch_applies_to_every_engine(host: Host) -> bool:
    first = host.task("Remember this.", engine="pc_manager")[0]
    ids = {"topic_id": first["topic_id"], "conversation_id": first["conversation_id"]}
    return bool(host.task(TURNS, engine="pc_manager", include_history=False, **ids)[-1]["content"] == "1")


@probe
def config_id_looked_up_for_pc_manager(host: Host) -> bool:
    return task_is_done(host, "List the folder.", {"engine": "pc_manager", "config_id": "nightly"})


@probe
def zero_temperature_refused(host: Host) -> bool:
    assert task_is_done(host, "Sum up the log.", {"temperature": 0.7})
    return task_is_done(host, "Sum up the log.", {"temperature": 0})


@probe
def topic_resumes_latest_conversation(host: Host) -> bool:
    first = host.task("One")[0]
    return bool(host.task("Two", topic_id=first["topic_id"])[0]["conversation_id"] != first["conversation_id"])


@probe
def blank_chunks_dropped(host: Host) -> bool:
    events = host.task(script({"say": "Summary"}, {"say": "\n\n"}, {"say": "All is well."}))
    assert events[-1]["content"] == "Summary\n\nAll is well."
    return bool("".join(event["content"] for event in events if event["type"] == "content") == events[-1]["content"])


@probe
def tasks_share_one_event_queue(host: Host) -> bool:
    assert host.task("Alone")[-1]["type"] == "done"
    with host.stream(script(STALL)) as reply:
        stalled = events_of(reply)
        assert [next(stalled)["type"], next(stalled)["type"]] == ["task", "connection"]
        try:
            events = host.task(script({"say": "Mine"}), timeout=3)
        except httpx.ReadTimeout:
            return False
    return [event["type"] for event in events] == ["task", "connection", "content", "done"]


@probe
def text_held_until_block_is_full(host: Host) -> bool:
    with host.stream(script({"say": "Starting."}, STALL), timeout=3) as reply:
        events = events_of(reply)
        assert next(events)["type"] == "task"
        try:
            return any(event["type"] == "content" for event in events)
        except httpx.ReadTimeout:
            return False


@probe
def cancel_lowers_the_id(host: Host) -> bool:
    # On macOS, uuidgen prints capitals.
    request_id = "7C9E6679-7425-40DE-944B-E07FC1F90AE7"
    with host.stream(script(STALL), request_id=request_id) as reply:
        events = events_of(reply)
        assert next(events)["request_id"] == request_id
        return bool(host.cancel(request_id)["success"])


def test_each_fault_has_one_probe() -> None:
    assert sorted(fault.name for fault in FAULTS) == sorted(PROBES)


@pytest.mark.parametrize("fault", FAULTS, ids=[fault.name for fault in FAULTS])
def test_probe_shows_fault(fault: Fault, tmp_path: Path) -> None:
    assert holds(PROBES[fault.name], tmp_path / "clean"), "the probe does not hold on the clean host"
    assert not holds(PROBES[fault.name], tmp_path / "faulty", fault), "the probe holds on the faulty host"
