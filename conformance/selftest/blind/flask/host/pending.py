"""The questions, approvals and browser takeovers that a turn waits on."""

import re
import threading
from dataclasses import dataclass, field
from typing import Literal

from store import new_id
from web import Json

# The lists of the pending reply.
Kind = Literal["prompts", "approvals", "browserTakeovers"]

SECRET = re.compile(r"(?<=Bearer )[\w.~+/=-]{16,}|\b(?:sk-|ghp_)[\w-]{16,}|(?<=password=)\S+", re.IGNORECASE)


@dataclass
class Pending:
    """A request for a person. `shown` is all of it that a script may see."""

    kind: Kind
    shown: Json
    id: str = field(default_factory=new_id)
    settled: threading.Event = field(default_factory=threading.Event)
    reply: str | None = None

    @property
    def app_only(self) -> bool:
        return bool(self.shown.get("requiresOpenBot"))


def redact(text: str) -> str:
    return SECRET.sub("[redacted]", text)


def question(ask: Json) -> Pending:
    labels = ask.get("options")
    # An id or a label has to be sent back as it is, so it cannot be redacted.
    if ask.get("secret") or any(SECRET.search(text) for text in [ask["id"], *(labels or [])]):
        return Pending("prompts", {"requiresOpenBot": True, "questions": []})
    options = None if labels is None else [{"label": label, "description": ""} for label in labels]
    shown = {"id": ask["id"], "header": "Question", "question": redact(ask["question"]), "options": options}
    return Pending("prompts", {"requiresOpenBot": False, "questions": [shown]})


def approval(command: str, agent_id: str, turn_id: str) -> Pending:
    shown = {
        "agentId": agent_id,
        "threadId": f"{agent_id}-thread",
        "turnId": turn_id,
        "kind": "command",
        "command": redact(command),
        "cwd": None,
        "reason": None,
        "grantRoot": None,
        "permissions": None,
    }
    return Pending("approvals", shown)


def takeover() -> Pending:
    return Pending("browserTakeovers", {"requiresOpenBot": True})
