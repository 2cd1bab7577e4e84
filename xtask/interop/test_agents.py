"""A real ACP agent, on the mock model, stands behind both APIs. AGENT names it, and PATH has it and `agentwire`.

No config here says a word about permissions: an agent must ask because the host has made it.
"""

import json
import os
import subprocess
import sys
import time
import urllib.request
import uuid
from pathlib import Path

import pytest

AGENT = os.environ["AGENT"]
KEY = "mock-key-0123456789"
HTTP = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def set_up(home, model):
    """The agent's command, and the variables that point it at the model."""
    if AGENT == "claude":
        quiet = {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}
        return "claude-agent-acp", {"ANTHROPIC_BASE_URL": model, "ANTHROPIC_API_KEY": KEY, **quiet}
    if AGENT == "codex":
        (home / ".codex").mkdir(exist_ok=True)
        provider = f"name = 'mock', base_url = '{model}/v1', wire_api = 'responses', requires_openai_auth = true"
        (home / ".codex/config.toml").write_text(f"model_provider = 'mock'\nmodel_providers.mock = {{ {provider} }}")
        return "codex-acp", {"OPENAI_API_KEY": KEY}
    if AGENT == "gemini":
        return "gemini --acp", {"GOOGLE_GEMINI_BASE_URL": model, "GEMINI_API_KEY": KEY}
    provider = {"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": f"{model}/v1"}, "models": {"model": {}}}
    config = {"model": "mock/model", "provider": {"mock": provider}, "autoupdate": False}
    quiet = {"OPENCODE_DISABLE_MODELS_FETCH": "1"}
    return "opencode acp", {"OPENCODE_CONFIG_CONTENT": json.dumps(config), "MOCK_API_KEY": KEY, **quiet}


def shell(command):
    """Makes the model run a command. Codex runs it in a read-only sandbox unless the model asks for more."""
    call = {
        "claude": {"name": "Bash", "arguments": {"command": command}},
        "codex": {"name": "exec_command", "arguments": {"cmd": command, "sandbox_permissions": "require_escalated"}},
        "gemini": {"name": "run_shell_command", "arguments": {"command": command}},
        "opencode": {"name": "bash", "arguments": {"command": command, "description": "A test"}},
    }
    return f"#call {json.dumps(call[AGENT])}"


def host_tool(name, **arguments):
    call = {
        "claude": {"name": f"mcp__openbot__{name}"},
        "codex": {"name": name, "namespace": "mcp__openbot"},
        "gemini": {"name": f"mcp_openbot_{name}"},
        "opencode": {"name": f"openbot_{name}"},
    }
    return f"#call {json.dumps({**call[AGENT], 'arguments': arguments})}"


def until(probe):
    deadline = time.monotonic() + 120
    while not (found := probe()):
        assert time.monotonic() < deadline, "the condition did not come about"
        time.sleep(0.05)
    return found


def is_running(pid):
    try:
        return ") Z " not in Path(f"/proc/{pid}/stat").read_text()
    except OSError:
        return False


class Host:
    def __init__(self, home, model):
        self.data = home / "data"
        self.work, self.task_work = (self.data / "workspaces" / name for name in ["agent-1", "pc_manager.winclaw"])
        self.command, variables = set_up(home, model)
        self.environment = {"PATH": os.environ["PATH"], "HOME": str(home), **variables}
        self.start()

    def start(self):
        serve = ["agentwire", "serve", "--json", "--winclaw-port=0", f"--data-dir={self.data}", "--hourly-limit=999"]
        self.process = subprocess.Popen([*serve, "--acp", self.command], env=self.environment, stdout=subprocess.PIPE)
        self.ready = json.loads(self.process.stdout.readline())

    def stop(self):
        self.process.terminate()
        self.process.wait()

    def ctl(self, *action):
        return json.loads(subprocess.check_output(["agentwire", "ctl", *action, f"--data-dir={self.data}"]) or "null")

    def post(self, url, body, token=""):
        headers = {"Content-Type": "application/json", "Authorization": f"Bearer {token}"}
        return HTTP.open(urllib.request.Request(url, body and json.dumps(body).encode(), headers), timeout=120)

    def openbot(self, path, body=None):
        url, token = ((self.data / "automation" / name).read_text().strip() for name in ["url", "token"])
        return json.load(self.post(f"{url}/v1/agents/agent-1/{path}", body, token))

    def send(self, text):
        return self.openbot("messages", {"text": text, "clientMessageId": str(uuid.uuid4())})["deliveries"][0]["id"]

    def stopped(self, delivery):
        """Waits until the turn has ended, or needs an approval."""

        def probe():
            read = self.openbot(f"deliveries/{delivery}")
            has_ended = read["status"] not in ["queued", "starting", "running"]
            return read if has_ended else next(iter(self.openbot("pending")["approvals"]), None)

        return until(probe)

    def turn(self, text, decision=None):
        """Gives each approval of a turn that decision. With none, the turn must not ask."""
        delivery = self.send(text)
        while "requestId" in (stop := self.stopped(delivery)):
            assert decision, f"it asks for {stop}"
            self.ctl("decide", "Ada", stop["requestId"], decision)
        return stop

    def task(self, prompt, **fields):
        stream = self.post(f"{self.ready['winclawUrl']}/api/external/tasks/stream", {"prompt": prompt, **fields})
        return (json.loads(line[6:]) for line in stream if line.startswith(b"data: "))


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    script = Path(__file__).with_name("model.py")
    with subprocess.Popen([sys.executable, script], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as model:
        host = Host(tmp_path_factory.mktemp("home"), model.stdout.readline().decode().strip())
        yield host
        host.stop()
        model.kill()


@pytest.fixture
def host(running):
    running.ctl("new-chat", "Ada")
    for folder in [running.work, running.task_work]:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "keep.txt").write_text(f"the key is {KEY} today")
    return running


def test_a_destructive_call_waits_for_approval_and_a_decline_stops_it(host):
    for decision, is_kept in [("decline", True), ("accept", False)]:
        delivery = host.send(shell("rm keep.txt"))
        approval = host.stopped(delivery)
        assert "rm keep.txt" in approval.get("command", ""), approval
        assert (host.work / "keep.txt").exists()
        host.ctl("decide", "Ada", approval["requestId"], decision)
        assert host.stopped(delivery)["status"] == "completed"
        assert (host.work / "keep.txt").exists() == is_kept


def test_a_task_streams_its_call_and_waits_for_the_operator(host):
    events = host.task(shell("rm keep.txt"))
    call = next(event for event in events if event["type"] == "tool_call")
    assert "rm keep.txt" in json.dumps(call)
    [approval] = until(lambda: host.ctl("task-approvals"))
    host.ctl("decide-task", approval["requestId"], "decline")
    rest = list(events)
    assert [event["is_error"] for event in rest if event["type"] == "tool_result"] == [True]
    assert rest[-1]["type"] == "done" and (host.task_work / "keep.txt").exists()


def test_the_output_of_a_command_reaches_a_task_without_the_key(host):
    events = []
    for event in host.task(shell("cat keep.txt; touch seen")):
        events.append(event)
        if "waits for approval" in event.get("content", ""):
            host.ctl("decide-task", host.ctl("task-approvals")[0]["requestId"], "accept")
    [output] = [event["output"] for event in events if event["type"] == "tool_result"]
    assert " today" in output and KEY not in json.dumps(events)


@pytest.mark.parametrize("status", [400, 404])
def test_a_providers_error_fails_the_turn(host, status):
    ended = host.turn(f"#refuse {status}")
    assert ended["status"] == "failed", ended
    assert status == 404 or "the mock model refuses" in ended["error"]
    assert host.turn("#say next")["answer"] == "next"


def test_a_cancel_ends_the_turn(host):
    events = host.task("#hang", request_id="hangs", conversation_id="cancelled")
    next(event for event in events if event["type"] == "content")
    host.post(f"{host.ready['winclawUrl']}/api/external/tasks/cancel", {"request_id": "hangs"})
    assert list(events)[-1]["code"] == "cancelled"
    assert list(host.task("#say next", conversation_id="cancelled"))[-1]["content"] == "next"


def test_a_stop_at_an_approval_runs_nothing(host):
    delivery = host.send(shell("rm keep.txt"))
    assert "requestId" in host.stopped(delivery)
    host.ctl("stop-turn", "Ada")
    assert host.turn("#say next")["answer"] == "next"
    assert (host.work / "keep.txt").exists()


def test_an_unknown_model_fails(host):
    last = list(host.task("#say hello", model_override="no-such-model"))[-1]
    assert last["type"] == "error" and "no model `no-such-model`" in last["message"]
    other = last["message"].rstrip(".").split(", ")[-1]
    if AGENT != "opencode":  # Its other models are not the mock.
        assert list(host.task("#say hello", model_override=other))[-1]["content"] == "hello"


def test_a_session_survives_a_restart_and_still_asks(host):
    host.turn("#say pelican")
    host.stop()
    host.start()
    assert "pelican" in host.turn("#recall")["answer"]
    host.turn(shell("rm keep.txt"), "decline")
    assert (host.work / "keep.txt").exists()


def test_a_wait_opens_unasked_and_its_command_wakes_the_agent(host):
    answer = host.turn(host_tool("await_event", note="the job"))["answer"]
    opened, _ = json.JSONDecoder().raw_decode(answer[answer.index('{"waitId"') :])
    host.turn(shell(opened["wakeCommand"]), "accept")
    until(lambda: any(run["status"] == "completed" for run in host.ctl("agent-history", "Ada")["runs"]))
    host.turn(host_tool("close_wait", waitId=opened["waitId"]))
    assert host.ctl("agent-history", "Ada")["waits"] == []


def test_a_command_does_not_outlive_a_killed_host(host):
    approval = host.stopped(host.send(shell("sh -c 'echo $$ > job; exec sleep 600'")))
    host.ctl("decide", "Ada", approval["requestId"], "accept")
    job = host.work / "job"
    pid = until(lambda: job.exists() and job.read_text().strip())
    assert is_running(pid)
    host.process.kill()
    host.process.wait()
    until(lambda: not is_running(pid))
    host.start()
