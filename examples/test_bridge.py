import re
import subprocess
import sys
import time

import bridge
import pytest

ADA = "agent-1"


class Chat:
    """A bridge, and all that it has posted."""

    def __init__(self, state):
        self.posts = []
        self.bridge = bridge.Bridge(ADA, state, self.posts.append)
        self.say = self.bridge.hear

    def wait_for(self, pattern):
        deadline = time.monotonic() + 60
        while not (found := re.search(pattern, "\n".join(self.posts), re.MULTILINE)):
            assert time.monotonic() < deadline, self.posts
            self.bridge.poll()
        return found


@pytest.fixture
def chat(ctl, tmp_path):
    return Chat(tmp_path / "state.json")


def inputs(ctl):
    return [message["content"] for message in ctl("agent-history", ADA)["messages"] if message["role"] == "user"]


def test_the_program_relays_a_message_and_its_answer(ctl, tmp_path):
    ctl("next-turn", ADA, [{"echo": "input"}])
    command = [sys.executable, "-X", "utf8", bridge.__file__, ADA, tmp_path / "state.json"]
    assert subprocess.check_output(command, input="构建 🙂\n", encoding="utf-8", timeout=60) == "构建 🙂\n"


def test_a_question_is_answered_from_the_chat(ctl, chat):
    ctl("next-turn", ADA, [{"ask": {"id": "build", "question": "Which build?", "options": ["Debug", "Release"]}}])
    chat.say("Build it")
    tag = chat.wait_for(r"Which build\?\n- Debug\n- Release\n/answer (\w+)")[1]
    chat.say(f"/answer {tag} Release")
    chat.wait_for("^Release$")


@pytest.mark.parametrize("decision", ["accept", "decline"])
def test_an_approval_is_shown_and_settled(ctl, chat, decision):
    ctl("next-turn", ADA, [{"approve": "make deploy"}])
    chat.say("Ship it")
    tag = chat.wait_for(r"make deploy'\n/accept (\w+)")[1]
    chat.say(f"/{decision} {tag}")
    chat.wait_for(f"^{decision}$")


def test_a_secret_question_is_left_to_the_app(ctl, chat):
    ctl("next-turn", ADA, [{"ask": {"id": "pin", "question": "PIN?", "secret": True}}, {"say": " is right"}])
    chat.say("Log in")
    chat.wait_for("needs you in the OpenBot app")
    ctl("finish", ADA, ctl("agents")[0]["requests"][0]["id"], "1234")
    chat.wait_for("is right")


@pytest.mark.parametrize("fault", ["lose-reply", "cut-bytes=9", "status=503", "status=429"])
def test_a_message_is_tried_again_and_runs_once(ctl, chat, fault):
    ctl("next-turn", ADA, [{"say": "Once"}])
    ctl("inject-fault", fault, "--path", "*/messages", "--times", "2")
    chat.say("Hello")
    chat.wait_for("^Once$")
    assert inputs(ctl) == ["Hello"]
    assert sum(entry["method"] == "POST" for entry in ctl("journal")) == 3


def test_the_retry_key_outlasts_a_restart_of_both_sides(ctl, chat):
    ctl("next-turn", ADA, [{"say": "Once"}])
    # The message waits in the queue, so that the restart cannot catch it in mid-turn.
    ctl("set-usage-limit", ADA, "1h")
    ctl("inject-fault", "lose-reply")
    chat.say("Hello")
    chat.wait_for("Trying again")
    ctl("restart")
    ctl("lift-usage-limit", ADA)
    Chat(chat.bridge.state).wait_for("^Once$")
    assert inputs(ctl) == ["Hello"]


def test_a_restart_in_mid_turn_is_reported_and_voids_the_approval(ctl, chat):
    ctl("next-turn", ADA, [{"approve": "make deploy"}])
    chat.say("Ship it")
    tag = chat.wait_for(r"/accept (\w+)")[1]
    ctl("restart")
    chat.say(f"/accept {tag}")
    chat.wait_for("^Not settled.*\nThe turn ended interrupted")
