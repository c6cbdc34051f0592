"""A bare server on the Python class that the first argument names: on stdio, or on HTTP if it is given a port."""

import pkgutil
import sys

import anyio


async def grams(ounces: int) -> str:
    """Converts ounces to grams."""
    return str(ounces * 28)


async def simmer() -> str:
    """Takes long enough for another request to overtake it."""
    await anyio.sleep(0.2)
    return "done"


def menu() -> str:
    """What is served today."""
    return "soup"


def recipe(dish: str) -> str:
    """Asks for a recipe."""
    return f"How do I make {dish}?"


server = pkgutil.resolve_name(sys.argv[1])("bare")
server.tool()(grams)
server.tool()(simmer)
server.resource("kitchen://menu")(menu)
server.prompt()(recipe)

if len(sys.argv) < 3:
    server.run()
elif sys.argv[1] == "mcp.server:FastMCP":
    server.settings.port = int(sys.argv[2])
    server.run("streamable-http")
else:
    server.run("streamable-http", port=int(sys.argv[2]))
