"""What the probes share: a copy of the host, with or without a fault, and a client for it.

A probe takes a running `Host` and returns whether the host kept the vendor's word. What it needs on the way is checked
with `assert`, so that a host that is broken in some other way is an error and never counts as a fault shown.
"""

import json
import select
import shutil
import subprocess
import sys
import time
import tomllib
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import httpx

ROOT = Path(__file__).parent
AGENT = "agent-1"
OTHER_AGENT = "agent-2"
TIMEOUT = 10.0
ENDED = ("completed", "failed", "interrupted", "cancelled")

Json = dict[str, Any]


@dataclass(frozen=True)
class Fault:
    name: str
    edits: list[dict[str, str]]

    def apply(self, folder: Path) -> None:
        for edit in self.edits:
            path = folder / edit["file"]
            text = path.read_text(encoding="utf-8")
            assert text.count(edit["old"]) == 1, f"{self.name}: the old text must occur once in {edit['file']}"
            path.write_text(text.replace(edit["old"], edit["new"]), encoding="utf-8")


def load_faults(file_name: str) -> list[Fault]:
    entries = tomllib.loads((ROOT / file_name).read_text(encoding="utf-8"))["fault"]
    return [Fault(entry["name"], entry["edit"]) for entry in entries]


def script(*steps: Json) -> str:
    return f"#script {json.dumps(steps)}"


def eventually(condition: Callable[[], object], timeout: float = TIMEOUT) -> bool:
    """Return whether the condition comes true in time."""
    deadline = time.monotonic() + timeout
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.02)
    return True


def body_of(reply: httpx.Response, status: int = 200) -> Any:
    assert reply.status_code == status, reply.text
    return reply.json()


def events_of(reply: httpx.Response) -> Iterator[Json]:
    return (json.loads(line[6:]) for line in reply.iter_lines() if line.startswith("data: "))


class Host:
    """A host in a process of its own, and the requests that scripts send it."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.automation = folder / "data" / "automation"
        self.http = httpx.Client(timeout=TIMEOUT, trust_env=False, headers={"Connection": "close"})
        self.ready: Json = {}
        self._process: subprocess.Popen[bytes] | None = None

    def start(self) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "host/main.py", "data"], cwd=self.folder, stdout=subprocess.PIPE
        )
        output = self._process.stdout
        assert output and select.select([output], [], [], 30)[0], "the host printed no ready line"
        self.ready = json.loads(output.readline())

    def stop(self) -> None:
        if self._process:
            self._process.terminate()
            self._process.communicate(timeout=TIMEOUT)
            self._process = None

    def kill(self) -> None:
        if self._process:
            self._process.kill()
            self._process.communicate()
            self._process = None

    def restart(self) -> None:
        self.stop()
        self.start()

    def control(self, action: str, **fields: object) -> Any:
        control = self.ready["control"]
        headers = {"Authorization": f"Bearer {control['token']}"}
        return body_of(self.http.post(f"{control['url']}/actions", headers=headers, json={"action": action, **fields}))

    # OpenBot

    def file(self, name: str) -> str:
        return (self.automation / name).read_text(encoding="utf-8").strip()

    def request(self, method: str, path: str, headers: dict[str, str] | None = None, **options: Any) -> httpx.Response:
        headers = {"Authorization": f"Bearer {self.file('token')}", **(headers or {})}
        return self.http.request(method, self.file("url") + path, headers=headers, **options)

    def get(self, path: str, agent: str = AGENT) -> httpx.Response:
        return self.request("GET", f"/v1/agents/{agent}/{path}")

    def post(self, path: str, body: Json | None = None, agent: str = AGENT) -> httpx.Response:
        return self.request("POST", f"/v1/agents/{agent}/{path}", json=body)

    def send(self, text: str, key: str | None = None, agent: str = AGENT) -> str:
        """Send a message, and return the id of its delivery."""
        reply = self.post("messages", {"text": text, "clientMessageId": key or str(uuid.uuid4())}, agent)
        return str(body_of(reply, 202)["deliveries"][0]["id"])

    def run(self, routine: str = "report", agent: str = AGENT, **body: str) -> str:
        """Run a routine, and return the id of its delivery."""
        return str(body_of(self.post(f"routines/{agent}-{routine}/run", body, agent), 202)["deliveryId"])

    def status(self, delivery: str, agent: str = AGENT) -> str:
        return str(body_of(self.get(f"deliveries/{delivery}", agent))["status"])

    def ended(self, delivery: str, agent: str = AGENT) -> Any:
        """Wait for a delivery to end, and return it."""
        assert eventually(lambda: self.status(delivery, agent) in ENDED)
        return body_of(self.get(f"deliveries/{delivery}", agent))

    def play(self, *steps: Json, agent: str = AGENT) -> Any:
        """Have an agent play a script to its end, and return the delivery."""
        return self.ended(self.send(script(*steps), agent=agent), agent)

    def pending(self, kind: str, agent: str = AGENT) -> Any:
        """Wait for an entry in one array of the pending list, and return it."""
        assert eventually(lambda: body_of(self.get("pending", agent))[kind])
        return body_of(self.get("pending", agent))[kind][0]

    # WinClaw

    @contextmanager
    def stream(self, prompt: str, timeout: float = TIMEOUT, **fields: object) -> Iterator[httpx.Response]:
        url = f"{self.ready['winclawUrl']}/api/external/tasks/stream"
        with self.http.stream("POST", url, json={"prompt": prompt, **fields}, timeout=timeout) as reply:
            yield reply

    def task(self, prompt: str, **fields: Any) -> list[Json]:
        """Run a task to its end, and return its events."""
        with self.stream(prompt, **fields) as reply:
            assert reply.status_code == 200
            return list(events_of(reply))

    def cancel(self, request_id: str) -> Any:
        url = f"{self.ready['winclawUrl']}/api/external/tasks/cancel"
        return body_of(self.http.post(url, json={"request_id": request_id}))


Probe = Callable[[Host], bool]


def holds(probe: Probe, folder: Path, fault: Fault | None = None) -> bool:
    """Run a probe on a fresh copy of the host in `folder`."""
    shutil.copytree(ROOT / "host", folder / "host", ignore=shutil.ignore_patterns("__pycache__"))
    if fault:
        fault.apply(folder)
    host = Host(folder)
    try:
        host.start()
        return probe(host)
    finally:
        host.kill()
        host.http.close()
