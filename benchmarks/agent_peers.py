"""Plays all that a hub's agent talks to: a second account's members, the model, and an MCP server.

As a program it is the MCP server, on stdio.
"""

import asyncio
import json
import sys
from typing import Any

from aiohttp import web

from benchmarks.source import dial

AGENT_ID = 3889005678
MENTIONS_PER_S = 1000
MENTIONS_PER_WRITE = 10


class AgentPeers:
    def __init__(self) -> None:
        self._sent = 0
        self._answer: dict[str, Any] = {}

    async def serve_model(self) -> str:
        """Start a model that is silent unless `mention` tells it otherwise. Return its base URL."""
        app = web.Application(client_max_size=2**26)
        app.router.add_post("/chat/completions", self._complete)
        await (runner := web.AppRunner(app, access_log=None)).setup()
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        return f"http://127.0.0.1:{runner.addresses[0][1]}"

    async def dial(self, port: int) -> None:
        self._connection = await dial(port, AGENT_ID)

    async def mention(self, groups: range, user: int, part: dict[str, Any], answer: dict[str, Any]) -> None:
        """Mention the agent once in each group, with this segment. The model first gives `answer` to each."""
        self._answer = answer
        for first in range(0, len(groups), MENTIONS_PER_WRITE):
            events = [self._event(group, user, part) for group in groups[first : first + MENTIONS_PER_WRITE]]
            self._connection.transport.write(b"".join(map(self._connection.framed, events)))
            await asyncio.sleep(MENTIONS_PER_WRITE / MENTIONS_PER_S)

    def _event(self, group: int, user: int, part: dict[str, Any]) -> bytes:
        self._sent += 1
        event = {
            "self_id": AGENT_ID,
            "time": 1767225600,
            "post_type": "message",
            "message_type": "group",
            "sub_type": "normal",
            "message_id": self._sent,
            "group_id": group,
            "user_id": user,
            "sender": {"user_id": user, "nickname": "路人", "role": "member"},
            "message": [{"type": "at", "data": {"qq": str(AGENT_ID)}}, part],
        }
        return json.dumps(event).encode()

    async def _complete(self, request: web.Request) -> web.Response:
        has_answered = any(one["role"] == "assistant" for one in (await request.json())["messages"])
        message = {"role": "assistant", "content": ""} | ({} if has_answered else self._answer)
        return web.json_response({"choices": [{"finish_reason": "stop", "message": message}]})


def serve_tool(characters: int) -> None:
    """Be an MCP server whose one tool, `read`, returns a text of this length."""
    results = {
        "initialize": {
            "protocolVersion": "2025-06-18",
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "large", "version": "1"},
        },
        "tools/list": {"tools": [{"name": "read", "inputSchema": {"type": "object"}}]},
        "tools/call": {"content": [{"type": "text", "text": "some text\n" * (characters // 10)}]},
    }
    encoded = {method: f'"result":{json.dumps(result)}' for method, result in results.items()}
    for request in map(json.loads, sys.stdin):
        if "id" in request:
            outcome = encoded.get(request["method"], '"error":{"code":-32601,"message":"no such method"}')
            print(f'{{"jsonrpc":"2.0","id":{json.dumps(request["id"])},{outcome}}}', flush=True)


if __name__ == "__main__":
    serve_tool(int(sys.argv[1]))
