"""The routes of WinClaw's task API."""

import json
from collections.abc import AsyncIterator
from typing import Any

from fastapi import FastAPI, Request
from fastapi.responses import StreamingResponse
from tasks import Task, TaskRequest, Tasks
from web import Body, NotBlank, make_app, read_body, refuse_web_pages

BODY_BYTES = 8 * 1024 * 1024

# These come with an `event:` line, as in the vendor's sample stream.
NAMED_EVENTS = ("task", "connection")


class CancelRequest(Body):
    request_id: NotBlank


def error_event(cause: str) -> dict[str, str]:
    return {"type": "error", "message": cause, "error": cause}


async def event_stream(task: Task) -> AsyncIterator[str]:
    async for event in task.events():
        name = f"event: {event['type']}\n" if event["type"] in NAMED_EVENTS else ""
        yield f"{name}data: {json.dumps(event)}\n\n"


def create_app(tasks: Tasks) -> FastAPI:
    app = make_app(refuse_web_pages, error_event)

    @app.post("/api/external/tasks/stream")
    async def stream_task(request: Request) -> StreamingResponse:
        task = tasks.start(await read_body(request, TaskRequest, BODY_BYTES))
        return StreamingResponse(event_stream(task), media_type="text/event-stream")

    @app.post("/api/external/tasks/cancel")
    async def cancel_task(request: Request) -> dict[str, Any]:
        body = await read_body(request, CancelRequest, BODY_BYTES)
        success = tasks.cancel(body.request_id)
        message = "The task is cancelled." if success else "No such task is running."
        return {"success": success, "request_id": body.request_id, "message": message}

    return app
