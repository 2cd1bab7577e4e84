#!/usr/bin/env python3
"""A chat bridge to one OpenBot agent: bridge.py AGENT STATE_FILE

The chat here is the terminal. For another, call `Bridge.hear` with each message, and give it a `post` that writes there.
"""

import contextlib
import hashlib
import http.client
import json
import os
import queue
import sys
import threading
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlsplit

POLL_SECONDS = 0.5


class NotNow(Exception):
    """The same request may work later. It may also have worked already."""


class Refused(Exception):
    """The same request would be refused again."""


def call(*path: str, body: object = None) -> Any:
    """Reads the files each time, since a restart changes port and token. `http.client` takes no proxy or redirect."""
    folder = Path(os.environ["OPENBOT_AUTOMATION_DIR"])
    try:
        url, token = ((folder / name).read_text().strip() for name in ("url", "token"))
        with contextlib.closing(http.client.HTTPConnection(urlsplit(url).netloc, timeout=10)) as connection:
            connection.request(
                "GET" if body is None else "POST",
                "/v1/agents/" + "/".join(quote(segment, safe="") for segment in path),
                None if body is None else json.dumps(body),
                {"Authorization": f"Bearer {token}", "Content-Type": "application/json"},
            )
            response = connection.getresponse()
            reply = json.load(response)
    except (OSError, http.client.HTTPException, ValueError) as error:
        raise NotNow("OpenBot does not answer.") from error
    if response.status in (401, 403, 429) or response.status >= 500:
        raise NotNow(reply["error"])
    if response.status >= 400:
        raise Refused(reply["error"])
    return reply


class Bridge:
    def __init__(self, agent: str, state: Path, post: Callable[[str], None]) -> None:
        self.agent, self.state, self.post = agent, state, post
        # The messages that have no answer yet, each with its retry key and, once accepted, its delivery.
        self.outbox: list[dict[str, str]] = json.loads(state.read_bytes()) if state.exists() else []
        # The open requests that the chat has seen, by tag.
        self.shown: dict[str, dict[str, Any]] = {}
        self.trouble = ""

    def hear(self, text: str) -> None:
        match text.split(maxsplit=2):
            case ["/accept" | "/decline" as command, tag]:
                self.settle(tag, "approvals", "respond", {"decision": command[1:]})
            case ["/answer", tag, values]:
                ids = [question["id"] for question in self.shown.get(tag, {}).get("questions", [])]
                answers = {id: [value.strip()] for id, value in zip(ids, values.split("|", len(ids) - 1), strict=False)}
                self.settle(tag, "prompts", "answer", {"answers": answers})
            case ["/accept" | "/decline" | "/answer", *_]:
                self.post("Write /accept TAG, /decline TAG or /answer TAG TEXT.")
            case [_, *_]:
                # The key is on disk before the first try, so that no crash can make one message two.
                self.outbox.append({"key": str(uuid.uuid4()), "text": text})
                self.save()

    def poll(self) -> None:
        try:
            for message in list(self.outbox):
                self.advance(message)
            trouble = ""
        except NotNow as error:
            trouble = f"{error} Trying again."
        # A message that has to wait must not keep a question from the chat.
        with contextlib.suppress(NotNow):
            self.relay_requests()
        if trouble and trouble != self.trouble:
            self.post(trouble)
        self.trouble = trouble

    def advance(self, message: dict[str, str]) -> None:
        try:
            if "delivery" not in message:
                body = {"text": message["text"], "clientMessageId": message["key"]}
                message["delivery"] = call(self.agent, "messages", body=body)["deliveries"][0]["id"]
                self.save()
            delivery = call(self.agent, "deliveries", message["delivery"])
            if delivery["status"] in ("queued", "starting", "running"):
                return
            if delivery["status"] == "completed":
                self.post(delivery["answer"] or "Done.")
            else:
                self.post(f"The turn ended {delivery['status']}. {delivery['error'] or ''}")
        except Refused as error:
            self.post(f"Refused: {error}")
        self.outbox.remove(message)
        self.save()

    def relay_requests(self) -> None:
        pending = call(self.agent, "pending")
        requests = pending["prompts"] + pending["approvals"] + pending["browserTakeovers"]
        # A reply names its request, so a late /accept cannot approve a newer one.
        tagged = {hashlib.sha256(request["requestId"].encode()).hexdigest()[:6]: request for request in requests}
        for tag, request in tagged.items():
            if tag not in self.shown:
                self.post(describe(tag, request))
        self.shown = tagged

    def settle(self, tag: str, kind: str, verb: str, body: object) -> None:
        if tag not in self.shown or self.shown[tag].get("requiresOpenBot"):
            self.post(f"No request {tag} can be settled from here.")
            return
        try:
            call(self.agent, kind, self.shown[tag]["requestId"], verb, body=body)
        except (NotNow, Refused) as error:
            self.post(f"Not settled: {error}")

    def save(self) -> None:
        draft = self.state.with_name(self.state.name + ".new")
        with draft.open("w") as file:
            json.dump(self.outbox, file)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(self.state)


def describe(tag: str, request: dict[str, Any]) -> str:
    if request.get("requiresOpenBot"):
        return "The agent needs you in the OpenBot app."
    if "questions" in request:
        lines = []
        for question in request["questions"]:
            lines += [question["question"], *(f"- {option['label']}" for option in question["options"] or [])]
        return "\n".join([*lines, f"/answer {tag} " + " | ".join("TEXT" for _ in request["questions"])])
    details = ("kind", "command", "cwd", "reason", "grantRoot", "permissions")
    lines = [f"{name}: {request[name]!r}" for name in details if request[name] is not None]
    return "\n".join(["The agent asks for approval.", *lines, f"/accept {tag} or /decline {tag}"])


def main(agent: str, state: str) -> None:
    """Runs until the input has ended and every message has its answer."""
    bridge = Bridge(agent, Path(state), lambda text: print(text, flush=True))
    lines: queue.Queue[str] = queue.Queue()

    def read() -> None:
        for line in sys.stdin:
            lines.put(line.strip())

    reader = threading.Thread(target=read, daemon=True)
    reader.start()
    while reader.is_alive() or not lines.empty() or bridge.outbox:
        with contextlib.suppress(queue.Empty):
            bridge.hear(lines.get(timeout=POLL_SECONDS))
        bridge.poll()


if __name__ == "__main__":
    if len(sys.argv) != 3 or "OPENBOT_AUTOMATION_DIR" not in os.environ:
        sys.exit("usage: OPENBOT_AUTOMATION_DIR=DIR bridge.py AGENT STATE_FILE")
    try:
        main(*sys.argv[1:])
    except Refused as refusal:
        sys.exit(str(refusal))
