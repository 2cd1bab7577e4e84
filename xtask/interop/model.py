"""A mock model that speaks four APIs on one port, and prints its base URL.

It obeys the latest line of the user's messages that begins with one of these:

    #call {"name": ..., "arguments": ...}    calls that tool, and then repeats the tool's result
    #refuse STATUS                           refuses the request
    #hang                                    says "hanging", and never finishes
    #recall                                  repeats all such lines of the conversation
    #say TEXT                                says the text
"""

import json
import re
import threading
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

Json = dict[str, Any]

ORDER = re.compile(r"^#(call|refuse|hang|recall|say)\b ?(.*)$", re.MULTILINE)


@dataclass
class Reply:
    """Text, or else a tool call."""

    text: str = ""
    call: Json | None = None


def texts(value: Any) -> Iterator[str]:
    """All the strings in a piece of JSON."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, (list, dict)):
        for item in value.values() if isinstance(value, dict) else value:
            yield from texts(item)


def tool_result(message: Json) -> Any:
    """What a tool returned, in the form of any of the APIs."""
    if message.get("role") == "tool" or message.get("type") == "function_call_output":
        return message.get("content") or message["output"]
    parts = message.get("content") or message.get("parts")
    for part in parts if isinstance(parts, list) else []:
        if part.get("type") == "tool_result" or "functionResponse" in part:
            return part.get("content") or part.get("functionResponse", {}).get("response") or "done"
    return None


def read(request: Json) -> tuple[list[tuple[str, str]], Any]:
    """The orders in a conversation, and the result of a tool that was called since the last of them."""
    orders: list[tuple[str, str]] = []
    result = None
    for message in request.get("messages") or request.get("input") or request.get("contents") or []:
        returned = tool_result(message)
        result = returned or result
        if message.get("role") == "user":
            parts = message.get("content") or message.get("parts")
            own = [part.get("text") for part in parts] if isinstance(parts, list) else parts
            if found := ORDER.findall("\n".join(texts(own))):
                orders, result = orders + found, None
    return orders, result


def chat_completions(reply: Reply) -> Iterator[Json]:
    delta: Json = {"content": reply.text}
    if reply.call:
        function = {"name": reply.call["name"], "arguments": json.dumps(reply.call["arguments"])}
        delta = {"tool_calls": [{"index": 0, "id": uuid.uuid4().hex, "type": "function", "function": function}]}
    yield {"id": "1", "choices": [{"index": 0, "delta": delta}]}
    yield {"id": "1", "choices": [{"index": 0, "delta": {}, "finish_reason": "tool_calls" if reply.call else "stop"}]}


def messages(reply: Reply) -> Iterator[Json]:
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": f"msg_{uuid.uuid4().hex}", "type": "message", "role": "assistant", "model": "mock", "content": []}
    block: Json = {"type": "text", "text": ""}
    delta = {"type": "text_delta", "text": reply.text}
    if reply.call:
        block = {"type": "tool_use", "id": f"toolu_{uuid.uuid4().hex}", "name": reply.call["name"], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(reply.call["arguments"])}
    yield {"type": "message_start", "message": {**message, "usage": usage}}
    yield {"type": "content_block_start", "index": 0, "content_block": block}
    yield {"type": "content_block_delta", "index": 0, "delta": delta}
    yield {"type": "content_block_stop", "index": 0}
    yield {"type": "message_delta", "delta": {"stop_reason": "tool_use" if reply.call else "end_turn"}, "usage": usage}
    yield {"type": "message_stop"}


def responses(reply: Reply) -> Iterator[Json]:
    own_id = uuid.uuid4().hex
    item: Json = {"id": own_id, "type": "message", "role": "assistant", "content": []}
    yield {"type": "response.created", "response": {"id": own_id}}
    if reply.call:
        item = {**reply.call, "type": "function_call", "call_id": own_id}
        item["arguments"] = json.dumps(item["arguments"])
    else:
        yield {"type": "response.output_item.added", "item": item}
        yield {"type": "response.output_text.delta", "item_id": own_id, "delta": reply.text}
        item = {**item, "content": [{"type": "output_text", "text": reply.text}]}
    yield {"type": "response.output_item.done", "item": item}
    yield {"type": "response.completed", "response": {"id": own_id}}


def generate_content(reply: Reply) -> Iterator[Json]:
    part: Json = {"text": reply.text}
    if reply.call:
        part = {"functionCall": {"name": reply.call["name"], "args": reply.call["arguments"]}}
    yield {"candidates": [{"content": {"role": "model", "parts": [part]}}]}
    yield {"candidates": [{"content": {"role": "model", "parts": [{"text": ""}]}, "finishReason": "STOP"}]}


APIS = {
    "/chat/completions": chat_completions,
    "/messages": messages,
    "/responses": responses,
    ":streamGenerateContent": generate_content,
}


class Model(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        api = next((api for end, api in APIS.items() if self.path.partition("?")[0].endswith(end)), None)
        orders, result = read(request)
        # A request with no tools is an agent's own business, such as finding a title for the chat.
        has_tools = any("tools" in part for part in [request, *request.get("input", [])])
        order, argument = orders[-1] if orders and has_tools else ("say", "Nothing to do.")
        if api is None or order == "refuse":
            self.refuse(int(argument) if api else 404)
            return
        reply = Reply(text={"hang": "hanging", "recall": str(orders)}.get(order, argument))
        if order == "call":
            reply = Reply(text="\n".join(texts(result))) if result else Reply(call=json.loads(argument))
        self.begin(200, "text/event-stream")
        for event in api(reply):
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())
            if order == "hang" and reply.text in texts(event):
                threading.Event().wait()

    def refuse(self, status: int) -> None:
        self.begin(status, "application/json")
        error = {"type": "invalid_request_error", "code": status, "message": "the mock model refuses"}
        self.wfile.write(json.dumps({"type": "error", "error": error}).encode())

    def begin(self, status: int, media_type: str) -> None:
        self.send_response(status)
        self.send_header("Content-Type", media_type)
        self.end_headers()


if __name__ == "__main__":
    server = ThreadingHTTPServer(("127.0.0.1", 0), Model)
    print(f"http://127.0.0.1:{server.server_port}", flush=True)
    server.serve_forever()
