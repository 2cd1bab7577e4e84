"""The control API, through which a test does what a person does in the apps."""

from typing import Any, Literal, get_args

from agents import Agent
from discovery import Automation
from fastapi import FastAPI, Request
from pydantic import Field
from starlette.datastructures import Headers
from tasks import Tasks
from turns import Queues
from web import Body, Refusal, make_app, read_body, refuse_web_pages, require_token

BODY_BYTES = 32 * 1024
MAX_SPAN = 2**48

ActionName = Literal[
    "advance-clock",
    "agent-history",
    "cancel-delivery",
    "close-wait",
    "conversation-history",
    "conversations",
    "finish",
    "hide",
    "lift-usage-limit",
    "local-scripts",
    "set-usage-limit",
    "stop-turn",
    "unhide",
]
ACTIONS = get_args(ActionName)


class Action(Body):
    """The fields of all actions. Each action reads its own."""

    action: ActionName
    agent: str = ""
    enabled: bool | None = None
    request: str = ""
    answer: list[str] = Field(default_factory=list)
    delivery: str = ""
    wait: str = ""
    conversation: str = ""
    by: int | None = Field(None, ge=0, le=MAX_SPAN)
    resets_in: int | None = Field(None, ge=0, le=MAX_SPAN, alias="resetsIn")


def agent_history(queues: Queues, agent: Agent) -> dict[str, Any]:
    runs = queues.store.all(
        "SELECT runs.id, runs.routine_id AS routineId, coalesce(status, 'cancelled') AS status, payload"
        " FROM runs LEFT JOIN deliveries ON deliveries.id = delivery_id WHERE runs.agent_id = ? ORDER BY runs.rowid",
        agent.id,
    )
    return {
        "messages": queues.store.messages(agent.thread),
        "runs": [dict(run) for run in runs],
        "waits": [
            {"id": wait.id, "note": wait.note, "routineId": wait.routine_id} for wait in queues.waits.of(agent.id)
        ],
    }


def create_app(queues: Queues, tasks: Tasks, automation: Automation, token: str) -> FastAPI:
    def guard(headers: Headers) -> None:
        refuse_web_pages(headers)
        require_token(headers, token)

    app = make_app(guard)
    agents = queues.agents

    @app.post("/actions")
    async def perform(request: Request) -> Any:
        action = await read_body(request, Action, BODY_BYTES)
        match action:
            case Action(action="conversations"):
                return tasks.conversations()
            case Action(action="conversation-history"):
                return tasks.history(action.conversation)
            case Action(action="agent-history"):
                return agent_history(queues, agents.get(action.agent))
            case Action(action="local-scripts", enabled=bool(enabled)):
                agents.set_local_scripts(agents.get(action.agent), enabled)
                await automation.follow_agents()
            case Action(action="hide" | "unhide"):
                agents.set_hidden(agents.get(action.agent), action.action == "hide")
            case Action(action="finish"):
                queues.attention.finish_in_app(agents.get(action.agent).id, action.request, action.answer)
            case Action(action="stop-turn"):
                queues.stop_turn(agents.get(action.agent))
            case Action(action="cancel-delivery"):
                queues.cancel(agents.get(action.agent), action.delivery)
            case Action(action="close-wait"):
                if not queues.waits.close(agents.get(action.agent).id, action.wait):
                    raise Refusal(404, "The agent has no such wait.")
            case Action(action="set-usage-limit", resets_in=int(millis)):
                agents.set_usage_limit(agents.get(action.agent), millis)
                queues.advance_all()
            case Action(action="lift-usage-limit"):
                agents.set_usage_limit(agents.get(action.agent), 0)
                queues.advance_all()
            case Action(action="advance-clock", by=int(millis)):
                queues.store.advance_clock(millis)
                queues.advance_all()
            case _:
                raise Refusal(400, "The action lacks one of its fields.")
        return {"ok": True}

    return app
