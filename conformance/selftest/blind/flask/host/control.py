"""The control API, which does what a person does in the apps."""

import web
from agent import Agent
from flask import Flask
from openbot import OpenBot
from store import Clock
from tasks import Tasks
from web import Json
from werkzeug.exceptions import BadRequest

ACTIONS = (
    "advance-clock",
    "agent-history",
    "cancel-delivery",
    "close-wait",
    "conversation-history",
    "hide",
    "lift-usage-limit",
    "local-scripts",
    "set-usage-limit",
    "stop-turn",
    "unhide",
)


def create_app(bot: OpenBot, tasks: Tasks, clock: Clock, token: str) -> Flask:
    app = web.json_app(__name__)

    @app.before_request
    def guard() -> None:
        web.require_no_origin()
        web.require_loopback_host()
        web.require_token(token)

    @app.post("/actions")
    def perform() -> Json:
        match body := web.read_object():
            case {"action": "conversation-history", "conversation": str(conversation_id)}:
                return tasks.history(conversation_id)
            case {"action": "agent-history", "agent": str(agent_id)}:
                with bot.agent(agent_id) as agent:
                    return agent.history()
            case {"action": "advance-clock", "by": int(milliseconds)} if milliseconds >= 0:
                clock.advance(milliseconds / 1000)
            case _:
                with bot.agent(web.text_field(body, "agent")) as agent:
                    _act_on(agent, body)
        bot.update_listener()
        bot.start_queued_work()
        return {"ok": True}

    return app


def _act_on(agent: Agent, body: Json) -> None:
    match body:
        case {"action": "local-scripts", "enabled": bool(enabled)}:
            agent.profile.local_scripts = enabled
            agent.save_profile()
        case {"action": "hide" | "unhide" as action}:
            agent.profile.hidden = action == "hide"
            agent.save_profile()
        case {"action": "stop-turn"}:
            agent.stop_turn()
        case {"action": "cancel-delivery", "delivery": str(delivery_id)}:
            agent.cancel(agent.delivery(delivery_id))
        case {"action": "close-wait", "wait": str(wait_id)}:
            agent.close_wait(wait_id)
        case {"action": "set-usage-limit", "resetsIn": int(milliseconds)}:
            agent.set_usage_limit(milliseconds / 1000)
        case {"action": "lift-usage-limit"}:
            agent.set_usage_limit(0)
        case _:
            raise BadRequest("The body is not an action that this host offers.")
