"""An MCP server made with the SDK. As a program it speaks stdio, and notes each call in `calls.txt`."""

import asyncio
import io
import os
from pathlib import Path

from mcp.server.mcpserver import Image, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import BaseModel

READS = ToolAnnotations(read_only_hint=True)


class Topic(BaseModel):
    name: str
    below: list["Topic"] = []


def png():
    from PIL import Image as Pillow

    Pillow.new("RGB", (4, 4), "red").save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def build(note):
    server = MCPServer("for-tests", log_level="ERROR")

    @server.tool(annotations=READS)
    def search(query: str, times: int | None = None, topic: Topic | None = None) -> str:
        """Search the web."""
        if not query:
            raise ToolError("the query is empty")
        return f"found {query}" * (times or 1)

    @server.tool(name="video.cover", annotations=READS)
    def cover():
        return ["the cover", Image(data=png(), format="png")]

    @server.tool()
    def comment(text: str) -> str:
        note(f"comment {text}")
        return "posted"

    @server.tool(annotations=READS)
    async def slow() -> str:
        note("slow")
        await asyncio.Event().wait()

    @server.tool(annotations=READS)
    def process() -> str:
        return " ".join(map(str, [os.getpid(), *map(os.environ.get, ("GIVEN", "GIVEN_KEY", "HUBS_OWN"))]))

    @server.tool(annotations=READS)
    def crash() -> str:
        note("crash")
        os._exit(1)

    return server


def _note_in_file(line):
    with Path("calls.txt").open("a", encoding="utf-8") as file:
        print(line, file=file)


if __name__ == "__main__":
    build(_note_in_file).run()
