"""WinClaw's task API."""

import json

import web
from flask import Flask, Response
from store import new_id
from tasks import TaskRequest, Tasks
from web import Json
from werkzeug.exceptions import BadRequest, NotFound
from world import KNOWLEDGE_BASE

TASK_BODY_BYTES = 8 * 1024 * 1024
MAX_TOKENS = 2**32 - 1


def create_app(tasks: Tasks) -> Flask:
    app = web.json_app(__name__)

    @app.before_request
    def guard() -> None:
        web.require_no_origin()
        web.require_loopback_host()

    @app.post("/api/external/tasks/stream")
    def stream_task() -> Response:
        task = tasks.start(_task_request(web.read_object(TASK_BODY_BYTES)))
        lines = (f"data: {json.dumps(event)}\n\n" for event in tasks.events(task))
        response = Response(lines, mimetype="text/event-stream")
        response.call_on_close(lambda: tasks.end(task, "The reader went away."))
        return response

    @app.post("/api/external/tasks/cancel")
    def cancel_task() -> Json:
        request_id = web.text_field(web.read_object(TASK_BODY_BYTES), "request_id")
        success = tasks.cancel(request_id)
        message = "The task is cancelled." if success else "No such task is running."
        return {"success": success, "request_id": request_id, "message": message}

    return app


def _task_request(body: Json) -> TaskRequest:
    _check_model_options(body)
    engine = body.get("engine")
    if engine not in (None, "pc_manager", "rag"):
        raise BadRequest("`engine` must be `pc_manager` or `rag`.")
    config_id = web.optional_field(body, "config_id", str)
    include_history = web.optional_field(body, "include_history", bool)
    request = TaskRequest(
        prompt=web.text_field(body, "prompt"),
        request_id=web.optional_field(body, "request_id", str) or new_id(),
        conversation_id=web.optional_field(body, "conversation_id", str) or new_id(),
        topic_id=web.optional_field(body, "topic_id", str),
        title=web.optional_field(body, "conversation_title", str),
        metadata=web.optional_field(body, "metadata", dict) or {},
        sees_history=engine != "rag" or include_history is not False,
    )
    if engine == "rag" and config_id not in (None, "default", KNOWLEDGE_BASE):
        raise NotFound("There is no knowledge base with that `config_id`.")
    return request


def _check_model_options(body: Json) -> None:
    """Checks the fields that a real model would get. Scripts have no use for them."""
    web.optional_field(body, "model_override", str)
    temperature = web.optional_field(body, "temperature", int, float)
    if temperature is not None and temperature < 0:
        raise BadRequest("`temperature` must not be negative.")
    max_tokens = web.optional_field(body, "max_tokens", int)
    if max_tokens is not None and not 1 <= max_tokens <= MAX_TOKENS:
        raise BadRequest(f"`max_tokens` must be from 1 to {MAX_TOKENS}.")
