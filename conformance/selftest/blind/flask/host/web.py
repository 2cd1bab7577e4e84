"""What the three HTTP APIs share: serving, guards, and reading JSON bodies."""

import hmac
import json
import threading
from typing import Any, NoReturn
from urllib.parse import urlsplit

from flask import Flask, Response, jsonify, request
from werkzeug.exceptions import (
    BadRequest,
    Forbidden,
    HTTPException,
    RequestEntityTooLarge,
    Unauthorized,
    UnsupportedMediaType,
)
from werkzeug.serving import make_server

Json = dict[str, Any]

BODY_BYTES = 32768


class Server:
    """Serves an app on a free loopback port, with a thread for each request."""

    def __init__(self, app: Flask) -> None:
        self._server = make_server("127.0.0.1", 0, app, threaded=True)
        self.url = f"http://127.0.0.1:{self._server.port}"
        self._thread = threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._server.shutdown()
        self._thread.join()


def json_app(name: str) -> Flask:
    """Returns an app whose refusals are JSON and whose replies are never cached."""
    app = Flask(name, static_folder=None)
    app.config["PROVIDE_AUTOMATIC_OPTIONS"] = False
    app.url_map.merge_slashes = False

    @app.errorhandler(HTTPException)
    def refuse(error: HTTPException) -> Response:
        response = jsonify(error=error.description)
        response.status_code = error.code or 500
        response.headers.extend((key, value) for key, value in error.get_headers() if key != "Content-Type")
        return response

    @app.after_request
    def forbid_caching(response: Response) -> Response:
        response.headers["Cache-Control"] = "no-store"
        return response

    return app


def require_no_origin() -> None:
    if "Origin" in request.headers:
        raise Forbidden("Requests from web pages are not served.")


def require_own_host() -> None:
    if request.headers.get("Host") != f"127.0.0.1:{request.environ['SERVER_PORT']}":
        raise Forbidden("The Host header is not this host's address.")


def require_loopback_host() -> None:
    if urlsplit(f"//{request.host}").hostname not in ("127.0.0.1", "localhost", "::1"):
        raise Forbidden("The Host header is not a loopback address.")


def require_token(token: str) -> None:
    if not hmac.compare_digest(request.headers.get("Authorization", "").encode(), f"Bearer {token}".encode()):
        raise Unauthorized("The token is absent or wrong.")


def read_object(limit: int = BODY_BYTES) -> Json:
    """Returns the request's body, which has to be a JSON object in UTF-8 of at most `limit` bytes."""
    if request.mimetype != "application/json":
        raise UnsupportedMediaType("The body must be declared as application/json.")
    # Werkzeug cuts a chunked body off at the maximum without a word, so allow one byte more and look for it.
    request.max_content_length = limit + 1
    data = request.get_data()
    if len(data) > limit:
        raise RequestEntityTooLarge(f"The body is over {limit} bytes.")
    try:
        body = json.loads(data.decode(), parse_constant=_refuse_constant)
    except (ValueError, RecursionError) as error:
        raise BadRequest("The body is not JSON in UTF-8.") from error
    if not isinstance(body, dict):
        raise BadRequest("The body must be a JSON object.")
    return body


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not JSON.")


def text_field(body: Json, name: str, limit: int | None = None) -> str:
    """Returns a required string that is not blank."""
    value = body.get(name)
    if not isinstance(value, str) or not value.strip():
        raise BadRequest(f"`{name}` must be a string that is not blank.")
    if limit is not None and len(value) > limit:
        raise BadRequest(f"`{name}` is over {limit} characters.")
    return value


def optional_field(body: Json, name: str, *types: type) -> Any:
    """Returns a value of one of the types, or None if it is absent or null."""
    value = body.get(name)
    if value is not None and type(value) not in types:
        raise BadRequest(f"`{name}` has the wrong type.")
    return value
