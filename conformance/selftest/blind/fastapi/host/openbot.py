"""The routes of OpenBot's Local scripts API."""

from typing import Annotated, Any, Literal

from agents import Agent, SettingsChange
from catalog import find_routine, routines_of
from fastapi import FastAPI, Request
from intake import Intake
from pydantic import AfterValidator, Field
from starlette.datastructures import Headers
from turns import Queues
from web import (
    LOOPBACK,
    B,
    Body,
    NotBlank,
    Refusal,
    make_app,
    read_body,
    require_token,
    utf16_length,
)

BODY_BYTES = 32 * 1024
PAYLOAD_CHARS = 4000
ID_CHARS = 128
ANSWER_ITEMS = 32

OK = {"ok": True}


def short(text: str) -> str:
    if utf16_length(text) > ID_CHARS:
        raise ValueError(f"it must not be longer than {ID_CHARS} characters")
    return text


Id = Annotated[NotBlank, AfterValidator(short)]


class RunRequest(Body):
    payload: str | None = None
    wait_id: Id = Field("", alias="waitId")


class MessageRequest(Body):
    text: NotBlank
    key: Id = Field(alias="clientMessageId")


class AnswerRequest(Body):
    answers: dict[str, Annotated[list[str], Field(max_length=ANSWER_ITEMS)]] = Field(max_length=ANSWER_ITEMS)


class DecisionRequest(Body):
    decision: Literal["accept", "decline"]


def check_request_id(request_id: str) -> None:
    if utf16_length(request_id) > ID_CHARS:
        raise Refusal(400, "The request id is too long.")


def create_app(queues: Queues, port: int, token: str) -> FastAPI:
    def guard(headers: Headers) -> None:
        if "origin" in headers or headers.get("host") != f"{LOOPBACK}:{port}":
            raise Refusal(403, "Web pages may not use this API.")
        require_token(headers, token)

    def allowed(agent_id: str) -> Agent:
        agent = queues.agents.get(agent_id)
        if not agent.local_scripts:
            raise Refusal(403, "Local scripts is off for this agent.")
        return agent

    async def read(request: Request, agent_id: str, model: type[B]) -> tuple[Agent, B]:
        """Look at the agent before the body and after it, since it may change while the body arrives."""
        allowed(agent_id)
        body = await read_body(request, model, BODY_BYTES)
        return allowed(agent_id), body

    app = make_app(guard)
    intake = Intake(queues)

    @app.get("/v1/agents")
    async def list_agents() -> list[dict[str, Any]]:
        return [
            {
                "id": agent.id,
                "name": agent.name,
                "routines": [
                    {"id": each.id, "name": each.name, "active": each.active} for each in routines_of(agent.id)
                ],
            }
            for agent in queues.agents.all()
            if agent.local_scripts and not agent.hidden
        ]

    @app.post("/v1/agents/{agent_id}/routines/{routine_id}/run", status_code=202)
    async def run_routine(request: Request, agent_id: str, routine_id: str) -> dict[str, Any]:
        agent, run = await read(request, agent_id, RunRequest)
        if utf16_length(run.payload or "") > PAYLOAD_CHARS:
            raise Refusal(413, f"The payload is longer than {PAYLOAD_CHARS} characters.")
        routine = find_routine(agent.id, routine_id)
        if routine is None:
            raise Refusal(404, "The agent has no such routine.")
        return intake.run_routine(agent, routine, run.payload, run.wait_id or None)

    @app.post("/v1/agents/{agent_id}/messages", status_code=202)
    async def send_message(request: Request, agent_id: str) -> dict[str, Any]:
        agent, message = await read(request, agent_id, MessageRequest)
        return intake.send_message(agent, message.text, message.key)

    @app.get("/v1/agents/{agent_id}/deliveries/{delivery_id}")
    async def read_delivery(agent_id: str, delivery_id: str) -> dict[str, Any]:
        delivery = queues.delivery(allowed(agent_id), delivery_id)
        return {
            "id": delivery.id,
            "status": delivery.status,
            "turnId": delivery.turn_id,
            "error": delivery.error,
            "answer": delivery.answer,
        }

    @app.post("/v1/agents/{agent_id}/settings")
    async def change_settings(request: Request, agent_id: str) -> dict[str, Any]:
        agent, change = await read(request, agent_id, SettingsChange)
        agent = queues.agents.change_settings(agent, change, working=queues.is_working(agent))
        # The new account may be free of the usage limit that held the queue.
        queues.advance(agent.id)
        return {
            "id": agent.id,
            "name": agent.name,
            "provider": agent.provider,
            "model": agent.model,
            "reasoningEffort": agent.effort,
            "providerAccountId": agent.account,
        }

    @app.post("/v1/agents/{agent_id}/context/clear")
    async def clear_context(agent_id: str) -> dict[str, bool]:
        queues.new_chat(allowed(agent_id))
        return OK

    @app.get("/v1/agents/{agent_id}/pending")
    async def list_pending(agent_id: str) -> dict[str, Any]:
        return queues.attention.pending(allowed(agent_id).id)

    @app.post("/v1/agents/{agent_id}/prompts/{request_id}/answer")
    async def answer_prompt(request: Request, agent_id: str, request_id: str) -> dict[str, bool]:
        agent, body = await read(request, agent_id, AnswerRequest)
        check_request_id(request_id)
        queues.attention.answer(agent.id, request_id, body.answers)
        return OK

    @app.post("/v1/agents/{agent_id}/approvals/{request_id}/respond")
    async def respond_to_approval(request: Request, agent_id: str, request_id: str) -> dict[str, bool]:
        agent, body = await read(request, agent_id, DecisionRequest)
        check_request_id(request_id)
        queues.attention.decide(agent.id, request_id, body.decision)
        return OK

    return app
