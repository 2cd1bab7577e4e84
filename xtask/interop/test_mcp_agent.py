"""An ACP agent that uses its MCP server with MCP's own client. A prompt names the revision of MCP."""

import asyncio
import json
import sys

import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client


async def use_tools(server, revision):
    headers = {header["name"]: header["value"] for header in server["headers"]}
    async with httpx2.AsyncClient(headers=headers, trust_env=False) as http:
        transport = streamable_http_client(server["url"], http_client=http)
        async with Client(transport, mode="auto" if revision >= "2026" else "legacy") as client:
            names = [tool.name for tool in (await client.list_tools()).tools]
            agents = await client.call_tool("list_agents", {})
            return f"{client.protocol_version} {names} {agents.content[0].text}"


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


if __name__ == "__main__":
    for request in map(json.loads, sys.stdin):
        params = request["params"]
        if request["method"] == "initialize":
            result = {"protocolVersion": 1, "agentCapabilities": {"mcpCapabilities": {"http": True}}}
        elif request["method"] == "session/new":
            [server], result = params["mcpServers"], {"sessionId": "only"}
        else:
            text = asyncio.run(use_tools(server, params["prompt"][0]["text"]))
            update = {"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": text}}
            send(method="session/update", params={"sessionId": "only", "update": update})
            result = {"stopReason": "end_turn"}
        send(id=request["id"], result=result)
