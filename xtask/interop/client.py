"""Drives both APIs with `requests`, and reads the stream as WinClaw's page does."""

import json
import os
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import requests

# `iter_lines` breaks a line at each of the three separators, and takes undeclared bytes for Latin-1.
TEXT = "你好 🙂 a\u0085b\u2028c\u2029d\n\ndata: e"
PATIENCE = 60


def script(*steps: dict[str, object]) -> str:
    return "#script " + json.dumps(steps)


def openbot(path: str, body: object = None) -> Any:
    folder = Path(os.environ["OPENBOT_AUTOMATION_DIR"])
    url, token = ((folder / name).read_text().strip() for name in ("url", "token"))
    reply = requests.request(
        "GET" if body is None else "POST",
        f"{url}/v1/agents/agent-1/{path}",
        headers={"Authorization": f"Bearer {token}"},
        json=body,
        timeout=PATIENCE,
    )
    reply.raise_for_status()
    return reply.json()


def winclaw(route: str, body: object) -> requests.Response:
    url = f"{os.environ['WINCLAW_LOCAL_BASE_URL']}/api/external/tasks/{route}"
    return requests.post(url, json=body, stream=True, timeout=PATIENCE)


def events(**task: object) -> Iterator[Any]:
    for line in winclaw("stream", task).iter_lines(decode_unicode=True):
        if isinstance(line, str) and line.startswith("data: "):
            yield json.loads(line.removeprefix("data: "))


def eventually(read: Callable[[], Any]) -> Any:
    deadline = time.monotonic() + PATIENCE
    while not (value := read()):
        assert time.monotonic() < deadline, "nothing came"
    return value


def a_question_is_answered() -> None:
    text = script({"ask": {"id": "word", "question": TEXT}})
    [delivery] = openbot("messages", {"text": text, "clientMessageId": "python-1"})["deliveries"]
    [prompt] = eventually(lambda: openbot("pending")["prompts"])
    assert prompt["questions"][0]["question"] == TEXT, prompt
    openbot(f"prompts/{prompt['requestId']}/answer", {"answers": {"word": [TEXT]}})
    assert eventually(lambda: openbot(f"deliveries/{delivery['id']}")["answer"]) == TEXT


def text_survives_the_stream() -> None:
    stream = list(events(prompt=script({"say": TEXT}, {"say": "!"}), engine="pc_manager", config_id="default"))
    pieces = [event["content"] for event in stream if event["type"] == "content"]
    assert "".join(pieces) == stream[-1]["content"] == TEXT + "!", stream
    assert stream[-1]["assistant_message_id"], stream


def failures_and_refusals_reach_a_reader_that_ignores_the_status() -> None:
    *_, failure = events(prompt=script({"fail": "no disk"}))
    assert "no disk" in failure["error"], failure
    [refusal] = events(engine="rag")
    assert "prompt" in refusal["error"], refusal


def a_running_task_is_cancelled() -> None:
    stream = events(prompt=script({"sleep": 600_000}))
    assert winclaw("cancel", {"request_id": next(stream)["request_id"]}).json()["success"]
    assert all(event["type"] != "done" for event in stream)


if __name__ == "__main__":
    a_question_is_answered()
    text_survives_the_stream()
    a_running_task_is_cancelled()
    failures_and_refusals_reach_a_reader_that_ignores_the_status()
