"""OpenBot's Local scripts API, and the listener and files through which scripts reach it."""

import secrets
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import web
from agent import Agent
from flask import Flask
from store import Clock, Store
from web import Json
from werkzeug.exceptions import BadRequest, Forbidden, NotFound, RequestEntityTooLarge
from world import AGENT_IDS

ID_CHARS = 128
PAYLOAD_CHARS = 4000
ANSWER_ENTRIES = 32
FILES = ("token", "headers", "url")


class OpenBot:
    """The agents, with a listener that is up while at least one of them allows local scripts."""

    def __init__(self, folder: Path, store: Store, clock: Clock) -> None:
        self.folder = folder
        self.store = store
        self.agents = {agent_id: Agent(agent_id, store, clock) for agent_id in AGENT_IDS}
        self._server: web.Server | None = None
        self._listener_lock = threading.RLock()

    @contextmanager
    def agent(self, agent_id: str) -> Iterator[Agent]:
        """Gives an agent inside a transaction."""
        if agent_id not in self.agents:
            raise NotFound("There is no such agent.")
        with self.store.transaction():
            yield self.agents[agent_id]

    def start_queued_work(self) -> None:
        with self.store.transaction():
            for agent in self.agents.values():
                agent.start_next()

    def update_listener(self) -> None:
        with self._listener_lock:
            if not any(agent.profile.local_scripts for agent in self.agents.values()):
                self.close()
            elif self._server is None:
                token = secrets.token_urlsafe(32)
                self._server = web.Server(create_app(self, token))
                self._write_files(token, self._server.url)

    def close(self) -> None:
        with self._listener_lock:
            for name in FILES:
                (self.folder / name).unlink(missing_ok=True)
            if self._server:
                self._server.close()
                self._server = None

    def _write_files(self, token: str, url: str) -> None:
        self.folder.mkdir(exist_ok=True)
        self.folder.chmod(0o700)
        for name, text in zip(FILES, (token, f"Authorization: Bearer {token}", url), strict=True):
            draft = self.folder / f".{name}"
            draft.touch(0o600)
            draft.write_text(f"{text}\n")
            draft.replace(self.folder / name)


def create_app(bot: OpenBot, token: str) -> Flask:
    app = web.json_app(__name__)

    @app.before_request
    def guard() -> None:
        web.require_no_origin()
        web.require_own_host()
        web.require_token(token)

    @contextmanager
    def allowed(agent_id: str) -> Iterator[Agent]:
        with bot.agent(agent_id) as agent:
            if not agent.profile.local_scripts:
                raise Forbidden("Local scripts is off for this agent.")
            yield agent

    @app.get("/v1/agents")
    def list_agents() -> list[Json]:
        return [
            {
                "id": agent.id,
                "name": agent.name,
                "routines": [{"id": r.id, "name": r.name, "active": r.active} for r in agent.routines.values()],
            }
            for agent in bot.agents.values()
            if agent.profile.local_scripts and not agent.profile.hidden
        ]

    @app.post("/v1/agents/<agent_id>/routines/<routine_id>/run")
    def run_routine(agent_id: str, routine_id: str) -> tuple[Json, int]:
        body = web.read_object()
        with allowed(agent_id) as agent:
            payload = web.optional_field(body, "payload", str)
            wait_id = web.text_field(body, "waitId", ID_CHARS) if "waitId" in body else None
            if payload and len(payload) > PAYLOAD_CHARS:
                raise RequestEntityTooLarge(f"The payload is over {PAYLOAD_CHARS} characters.")
            if routine_id not in agent.routines:
                raise NotFound("The agent has no such routine.")
            run = agent.run_routine(agent.routines[routine_id], payload, wait_id)
            return {"runId": run.source_id, "deliveryId": None if run.status == "cancelled" else run.id}, 202

    @app.post("/v1/agents/<agent_id>/messages")
    def send_message(agent_id: str) -> tuple[Json, int]:
        body = web.read_object()
        with allowed(agent_id) as agent:
            sent = agent.send_message(web.text_field(body, "text"), web.text_field(body, "clientMessageId", ID_CHARS))
            entry = {
                "id": sent.id,
                "recipientAgentId": agent.id,
                "status": sent.status,
                "position": agent.position(sent),
            }
            return {"messageId": sent.source_id, "deliveries": [entry]}, 202

    @app.get("/v1/agents/<agent_id>/deliveries/<delivery_id>")
    def read_delivery(agent_id: str, delivery_id: str) -> Json:
        with allowed(agent_id) as agent:
            d = agent.delivery(delivery_id)
            return {"id": d.id, "status": d.status, "turnId": d.turn_id, "error": d.error, "answer": d.answer}

    @app.post("/v1/agents/<agent_id>/settings")
    def change_settings(agent_id: str) -> Json:
        body = web.read_object()
        with allowed(agent_id) as agent:
            agent.change_settings(body)
            return {
                "id": agent.id,
                "name": agent.name,
                "provider": agent.settings.provider,
                "model": agent.settings.model,
                "reasoningEffort": agent.settings.effort,
                "providerAccountId": agent.settings.account,
            }

    @app.post("/v1/agents/<agent_id>/context/clear")
    def clear_context(agent_id: str) -> Json:
        with allowed(agent_id) as agent:
            agent.new_chat()
        return {"ok": True}

    @app.get("/v1/agents/<agent_id>/pending")
    def list_pending(agent_id: str) -> Json:
        reply: Json = {"prompts": [], "approvals": [], "browserTakeovers": []}
        with allowed(agent_id) as agent:
            if request := agent.waiting_on:
                reply[request.kind].append({"requestId": request.id, **request.shown})
        return reply

    @app.post("/v1/agents/<agent_id>/prompts/<request_id>/answer")
    def answer_prompt(agent_id: str, request_id: str) -> Json:
        body = web.read_object()
        with allowed(agent_id) as agent:
            agent.answer(_request_id(request_id), _answers(body))
        return {"ok": True}

    @app.post("/v1/agents/<agent_id>/approvals/<request_id>/respond")
    def respond_to_approval(agent_id: str, request_id: str) -> Json:
        body = web.read_object()
        with allowed(agent_id) as agent:
            if body.get("decision") not in ("accept", "decline"):
                raise BadRequest("`decision` must be `accept` or `decline`.")
            agent.decide(_request_id(request_id), body["decision"])
        return {"ok": True}

    return app


def _request_id(value: str) -> str:
    if len(value) > ID_CHARS:
        raise BadRequest(f"The request id is over {ID_CHARS} characters.")
    return value


def _answers(body: Json) -> dict[str, list[str]]:
    answers = body.get("answers")
    if not isinstance(answers, dict) or len(answers) > ANSWER_ENTRIES:
        raise BadRequest(f"`answers` must be an object of at most {ANSWER_ENTRIES} keys.")
    for values in answers.values():
        if not isinstance(values, list) or len(values) > ANSWER_ENTRIES or not all(isinstance(v, str) for v in values):
            raise BadRequest(f"Each answer must be an array of at most {ANSWER_ENTRIES} strings.")
    return answers
