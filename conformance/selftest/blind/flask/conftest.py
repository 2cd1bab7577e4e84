"""What the fault tests share: a throwaway copy of the host, and the calls that a script would make to it.

A probe takes a `Host` and returns whether the host keeps one promise of a vendor's page. It asserts whatever it
only needs on the way there, so a host that is broken in some other way fails the test instead of showing the fault.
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
from pathlib import Path
from typing import Any

import pytest
import requests

Json = dict[str, Any]

ROOT = Path(__file__).parent
AGENT = "agent-1"
START_SECONDS = 30
PATIENCE_SECONDS = 8
ENDED = ("completed", "failed", "interrupted", "cancelled")


def load_faults(file_name: str) -> list[Json]:
    return tomllib.loads((ROOT / file_name).read_text(encoding="utf-8"))["fault"]


def apply_fault(fault: Json, folder: Path) -> None:
    for edit in fault["edit"]:
        path = folder / edit["file"]
        text = path.read_text(encoding="utf-8")
        assert text.count(edit["old"]) == 1, f"{edit['old']!r} must occur exactly once in {edit['file']}"
        path.write_text(text.replace(edit["old"], edit["new"]), encoding="utf-8")


def script(*steps: Json) -> str:
    return f"#script {json.dumps(steps)}"


def eventually(condition: Callable[[], Any]) -> Any:
    """Returns the condition's first true value, or its last one if patience runs out."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (value := condition()) and time.monotonic() < deadline:
        time.sleep(0.02)
    return value


def wait_for(condition: Callable[[], Any]) -> Any:
    """Returns the condition's first true value, and fails the test if there is none in time."""
    value = eventually(condition)
    assert value, "The condition never came true."
    return value


def expect(response: requests.Response, status: int = 200) -> Any:
    """Returns the JSON of a reply that has to have that status."""
    assert response.status_code == status, response.text
    return response.json()


class Host:
    """A host process, and a client of its three APIs."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.ready: Json = {}
        self._process: subprocess.Popen[bytes] | None = None

    # The process

    def start(self) -> None:
        command = [sys.executable, self.folder / "host" / "main.py", self.folder / "data"]
        self._process = subprocess.Popen(command, stdout=subprocess.PIPE)
        assert select.select([self._process.stdout], [], [], START_SECONDS)[0], "The host printed no ready line."
        line = self._process.stdout.readline()
        assert line, "The host exited before it was ready."
        self.ready = json.loads(line)

    def stop(self) -> None:
        """Asks the host to quit, and kills it if it does not."""
        if self._process:
            self._process.terminate()
            try:
                self._process.wait(PATIENCE_SECONDS)
            finally:
                self.kill()

    def kill(self) -> None:
        if process := self._process:
            self._process = None
            process.kill()
            process.wait()
            process.stdout.close()

    def restart(self) -> None:
        self.stop()
        self.start()

    # HTTP

    @contextmanager
    def _open(self, method: str, url: str, **options: Any) -> Iterator[requests.Response]:
        with requests.Session() as client:
            client.trust_env = False  # No proxy stands between a script and loopback.
            with client.request(method, url, timeout=PATIENCE_SECONDS, **options) as response:
                yield response

    def request(self, method: str, url: str, **options: Any) -> requests.Response:
        with self._open(method, url, **options) as response:
            return response

    def control(self, action: str, **fields: Any) -> Json:
        url, token = self.ready["control"]["url"], self.ready["control"]["token"]
        headers = {"Authorization": f"Bearer {token}"}
        return expect(self.request("POST", f"{url}/actions", headers=headers, json={"action": action, **fields}))

    # OpenBot

    @property
    def automation(self) -> Path:
        return Path(self.ready["automationDir"])

    def file(self, name: str) -> str:
        return (self.automation / name).read_text(encoding="utf-8").strip()

    def openbot(self, method: str, path: str, headers: Json | None = None, **options: Any) -> requests.Response:
        """Sends a request with what the discovery files hold now. A header given as None is left out."""
        headers = {"Authorization": f"Bearer {self.file('token')}", **(headers or {})}
        return self.request(method, self.file("url") + path, headers=headers, **options)

    def get(self, path: str, agent: str = AGENT) -> requests.Response:
        return self.openbot("GET", f"/v1/agents/{agent}/{path}")

    def post(self, path: str, body: Json | None = None, agent: str = AGENT) -> requests.Response:
        return self.openbot("POST", f"/v1/agents/{agent}/{path}", json=body)

    def send(self, text: str, key: str | None = None, agent: str = AGENT) -> str:
        """Sends a message, and returns the id of its delivery."""
        body = {"text": text, "clientMessageId": key or str(uuid.uuid4())}
        return expect(self.post("messages", body, agent), 202)["deliveries"][0]["id"]

    def run(self, body: Json, routine: str = "triage", agent: str = AGENT) -> str:
        """Runs a routine, and returns the id of its delivery."""
        return expect(self.post(f"routines/{agent}-{routine}/run", body, agent), 202)["deliveryId"]

    def delivery(self, delivery_id: str, agent: str = AGENT) -> Json:
        return expect(self.get(f"deliveries/{delivery_id}", agent))

    def ended(self, delivery_id: str, agent: str = AGENT) -> Json:
        """Waits for a delivery to end, and returns it."""
        wait_for(lambda: self.delivery(delivery_id, agent)["status"] in ENDED)
        return self.delivery(delivery_id, agent)

    def pending(self, kind: str, agent: str = AGENT) -> Json:
        """Waits for a request in that list of the pending reply, and returns it."""
        return wait_for(lambda: expect(self.get("pending", agent))[kind])[0]

    # WinClaw

    def winclaw(self, route: str, body: Json) -> requests.Response:
        return self.request("POST", f"{self.ready['winclawUrl']}/api/external/tasks/{route}", json=body)

    @contextmanager
    def stream(self, prompt: str, **fields: Any) -> Iterator[Iterator[Json]]:
        """Starts a task, and gives its events as they come, decoded as in the vendor's Python example."""
        url = f"{self.ready['winclawUrl']}/api/external/tasks/stream"
        with self._open("POST", url, json={"prompt": prompt, **fields}, stream=True) as response:
            assert response.status_code == 200, response.text
            lines = response.iter_lines(decode_unicode=True)
            yield (json.loads(line.removeprefix("data: ")) for line in lines if line.startswith("data: "))

    def task(self, prompt: str, **fields: Any) -> list[Json]:
        """Plays a task to its end, and returns its events."""
        with self.stream(prompt, **fields) as events:
            return list(events)


@pytest.fixture
def start_host(tmp_path: Path) -> Iterator[Callable[..., Host]]:
    """Gives a function that starts the test's one copy of the host, with a fault or without."""
    host = Host(tmp_path)

    def start(fault: Json | None = None) -> Host:
        shutil.copytree(ROOT / "host", tmp_path / "host", ignore=shutil.ignore_patterns("__pycache__"))
        if fault:
            apply_fault(fault, tmp_path)
        host.start()
        return host

    yield start
    host.stop()
