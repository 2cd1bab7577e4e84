"""A scripted model behind an OpenAI-compatible endpoint, whose base URL it prints.

A prompt that has a line `#call {"name": ..., "arguments": ...}` gets that tool call, and a tool's result gets its echo.
"""

import json
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

PREFIX = "#call "


def delta_for(request: dict[str, Any]) -> dict[str, Any]:
    last = request["messages"][-1]
    content = last["content"]
    text = content if isinstance(content, str) else "\n".join(part.get("text", "") for part in content)
    calls = [json.loads(line.removeprefix(PREFIX)) for line in text.splitlines() if line.startswith(PREFIX)]
    if last["role"] != "user" or not calls or not request.get("tools"):
        return {"content": text}
    function = {"name": calls[0]["name"], "arguments": json.dumps(calls[0]["arguments"])}
    return {"tool_calls": [{"index": 0, "id": uuid.uuid4().hex, "type": "function", "function": function}]}


class Model(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        delta = delta_for(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        finish_reason = "tool_calls" if "tool_calls" in delta else "stop"
        chunk = {"id": "1", "choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}]}
        self.wfile.write(f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n".encode())


if __name__ == "__main__":
    server = ThreadingHTTPServer(("127.0.0.1", 0), Model)
    print(f"http://127.0.0.1:{server.server_port}/v1", flush=True)
    server.serve_forever()
