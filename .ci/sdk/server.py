"""A small server on the official Python SDK: on stdio, or on HTTP if it is given a port."""

import sys

import anyio
from mcp.server.mcpserver import MCPServer
from mcp.types import ToolAnnotations

server = MCPServer("kitchen", version="1.0.0", log_level="CRITICAL")
HARMLESS = ToolAnnotations(read_only_hint=True, open_world_hint=False)


@server.tool(annotations=HARMLESS)
def grams(ounces: int) -> int:
    """Converts ounces to grams."""
    return ounces * 28


@server.tool(annotations=HARMLESS)
async def simmer() -> str:
    """Takes long enough for another request to overtake it."""
    await anyio.sleep(0.2)
    return "done"


@server.resource("kitchen://menu", mime_type="text/plain")
def menu() -> str:
    """What is served today."""
    return "soup"


@server.prompt()
def recipe(dish: str) -> str:
    """Asks for a recipe."""
    return f"How do I make {dish}?"


if len(sys.argv) > 1:
    server.run("streamable-http", port=int(sys.argv[1]))
else:
    server.run()
