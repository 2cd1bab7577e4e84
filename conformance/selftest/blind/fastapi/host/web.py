"""What the three HTTP servers share: refusals, JSON bodies, the guard and the listener."""

import asyncio
import re
import secrets
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Annotated, TypeVar

import uvicorn
from fastapi import FastAPI, HTTPException, Request
from fastapi.responses import JSONResponse
from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationError
from pydantic_core import from_json
from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException as StarletteHTTPException
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

LOOPBACK = "127.0.0.1"
LOOPBACK_HOST = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?", re.IGNORECASE)

HeaderCheck = Callable[[Headers], None]
ErrorBody = Callable[[str], dict[str, str]]


class Refusal(HTTPException):
    """A request that the host turns down, with its status and cause."""


class Body(BaseModel):
    model_config = ConfigDict(strict=True)


B = TypeVar("B", bound=Body)


def not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("it must not be blank")
    return text


NotBlank = Annotated[str, AfterValidator(not_blank)]


def utf16_length(text: str) -> int:
    """Count characters as JavaScript does."""
    return len(text.encode("utf-16-le")) // 2


async def read_body(request: Request, model: type[B], limit: int) -> B:
    """Read a JSON body of at most `limit` bytes, and check it against a model."""
    media_type = request.headers.get("content-type", "").partition(";")[0]
    if media_type.strip().lower() != "application/json":
        raise Refusal(415, "Send the body as application/json.")
    raw = bytearray()
    try:
        async for chunk in request.stream():
            raw += chunk
            if len(raw) > limit:
                raise Refusal(413, f"The body is larger than {limit} bytes.")
        return model.model_validate(from_json(raw, allow_inf_nan=False))
    except ClientDisconnect:
        raise Refusal(400, "The body broke off.") from None
    except ValidationError as error:
        first = error.errors()[0]
        raise Refusal(400, f"{'.'.join(map(str, first['loc'])) or 'body'}: {first['msg']}") from None
    except ValueError:
        raise Refusal(400, "The body is not JSON in UTF-8.") from None


def refuse_web_pages(headers: Headers) -> None:
    if "origin" in headers or not LOOPBACK_HOST.fullmatch(headers.get("host", "")):
        raise Refusal(403, "Web pages may not use this API.")


def require_token(headers: Headers, token: str) -> None:
    if not secrets.compare_digest(headers.get("authorization", "").encode(), f"Bearer {token}".encode()):
        raise Refusal(401, "The token is absent or wrong.")


class Guard:
    """Checks the headers before routing, and keeps every reply out of caches."""

    def __init__(self, app: ASGIApp, check: HeaderCheck, error_body: ErrorBody) -> None:
        self.app = app
        self.check = check
        self.error_body = error_body

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        unread = True

        async def tracked_receive() -> Message:
            nonlocal unread
            message = await receive()
            unread = message.get("more_body", False)
            return message

        async def send_after_reading(message: Message) -> None:
            if message["type"] == "http.response.start":
                # A socket that closes on unread data is reset, and the client would lose the reply.
                while unread:
                    await tracked_receive()
                MutableHeaders(scope=message)["Cache-Control"] = "no-store"
            await send(message)

        app = self.app
        try:
            self.check(Headers(scope=scope))
        except Refusal as refusal:
            app = JSONResponse(self.error_body(refusal.detail), refusal.status_code)
        await app(scope, tracked_receive, send_after_reading)


def plain_error(cause: str) -> dict[str, str]:
    return {"error": cause}


def make_app(check: HeaderCheck, error_body: ErrorBody = plain_error) -> FastAPI:
    app = FastAPI(openapi_url=None, redirect_slashes=False)
    app.add_middleware(Guard, check=check, error_body=error_body)

    @app.exception_handler(StarletteHTTPException)
    async def refuse(_request: Request, refusal: StarletteHTTPException) -> JSONResponse:
        return JSONResponse(error_body(refusal.detail), refusal.status_code, refusal.headers)

    return app


class EmbeddedServer(uvicorn.Server):
    """A server that leaves signals to the program around it."""

    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield


class Listener:
    """A loopback port. It is bound at once, and connections wait until it serves an app."""

    def __init__(self, port: int = 0) -> None:
        self._socket = socket.create_server((LOOPBACK, port), backlog=1024)
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._serving: tuple[EmbeddedServer, asyncio.Task[None]] | None = None
        self.port: int = self._socket.getsockname()[1]
        self.url = f"http://{LOOPBACK}:{self.port}"

    def serve(self, app: FastAPI) -> None:
        config = uvicorn.Config(
            app, lifespan="off", ws="none", log_level="warning", proxy_headers=False, timeout_graceful_shutdown=1
        )
        server = EmbeddedServer(config)
        self._serving = server, asyncio.create_task(server.serve([self._socket]))

    async def close(self) -> None:
        if self._serving:
            server, task = self._serving
            while not (server.started or task.done()):
                await asyncio.sleep(0)
            server.should_exit = True
            await task
        self._socket.close()
