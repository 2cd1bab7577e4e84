"""What agents need a person for: questions, approvals and browser takeovers."""

import asyncio
import re
from dataclasses import dataclass, field
from typing import Any, TypeVar

from store import new_id
from web import Refusal

SECRET = re.compile(
    r"""
      (?<=\bBearer\ )[\w.~+/=-]{8,}
    | (?:(?<=password=)|(?<=secret=)|(?<=token=)|(?<=api_key=))(?:"[^"]*"|'[^']*'|[^\s&"']+)
    | \b(?:sk-|gh[pousr]_|github_pat_|xox[abprs]-|AKIA|AIza)[\w-]{16,}
    """,
    re.VERBOSE | re.IGNORECASE | re.ASCII,
)


def redact(text: str) -> str:
    return SECRET.sub("[redacted]", text)


@dataclass(kw_only=True)
class OpenRequest:
    agent_id: str
    id: str = field(default_factory=new_id)
    reply: asyncio.Future[str | None] = field(default_factory=asyncio.Future)


@dataclass(kw_only=True)
class Question(OpenRequest):
    key: str
    text: str
    labels: list[str] | None
    secret: bool

    @property
    def needs_app(self) -> bool:
        """A script could not send back an id or a label that it only sees redacted."""
        return self.secret or any(redact(text) != text for text in [self.key, *(self.labels or [])])

    def describe(self) -> dict[str, Any]:
        options = [{"label": label, "description": ""} for label in self.labels] if self.labels else None
        question = {"id": self.key, "header": "Question", "question": redact(self.text), "options": options}
        return {
            "requestId": self.id,
            "requiresOpenBot": self.needs_app,
            "questions": [] if self.needs_app else [question],
        }


@dataclass(kw_only=True)
class Approval(OpenRequest):
    turn_id: str
    command: str

    def describe(self) -> dict[str, Any]:
        return {
            "requestId": self.id,
            "agentId": self.agent_id,
            "threadId": f"thread-{self.agent_id}",
            "turnId": self.turn_id,
            "kind": "command",
            "command": redact(self.command),
            "cwd": None,
            "reason": None,
            "grantRoot": None,
            "permissions": None,
        }


@dataclass(kw_only=True)
class Takeover(OpenRequest):
    reason: str

    def describe(self) -> dict[str, Any]:
        return {"requestId": self.id, "requiresOpenBot": True}


R = TypeVar("R", bound=OpenRequest)


class Attention:
    """The open requests of all agents. They live in memory, so a restart ends them."""

    def __init__(self) -> None:
        self._requests: dict[str, OpenRequest] = {}

    async def wait_for(self, request: OpenRequest) -> str | None:
        self._requests[request.id] = request
        try:
            return await request.reply
        finally:
            del self._requests[request.id]

    def open(self, agent_id: str, kind: type[R]) -> list[R]:
        return [
            request
            for request in self._requests.values()
            if isinstance(request, kind) and request.agent_id == agent_id and not request.reply.done()
        ]

    def find(self, agent_id: str, kind: type[R], request_id: str) -> R:
        for request in self.open(agent_id, kind):
            if request.id == request_id:
                return request
        raise Refusal(409, "That request is not open. Read the pending list again.")

    def pending(self, agent_id: str) -> dict[str, Any]:
        return {
            "prompts": [request.describe() for request in self.open(agent_id, Question)],
            "approvals": [request.describe() for request in self.open(agent_id, Approval)],
            "browserTakeovers": [request.describe() for request in self.open(agent_id, Takeover)],
        }

    def answer(self, agent_id: str, request_id: str, answers: dict[str, list[str]]) -> None:
        question = self.find(agent_id, Question, request_id)
        if question.needs_app:
            raise Refusal(409, "Only the app can answer that question.")
        question.reply.set_result(", ".join(answers.get(question.key, [])))

    def decide(self, agent_id: str, request_id: str, decision: str) -> None:
        self.find(agent_id, Approval, request_id).reply.set_result(decision)

    def finish_in_app(self, agent_id: str, request_id: str, values: list[str]) -> None:
        request = self.find(agent_id, OpenRequest, request_id)
        if isinstance(request, Approval):
            raise Refusal(409, "An approval needs a decision.")
        request.reply.set_result(", ".join(values) if isinstance(request, Question) else None)
