"""A bare server on the low-level API of the Python SDK, on stdio. With `careless`, it checks nothing that it is sent."""

import importlib
import sys
from collections.abc import Awaitable, Callable
from typing import Any

import anyio
from mcp.server.stdio import stdio_server

# The two major versions have different types under the same names.
mcp: Any = importlib.import_module("mcp")
types: Any = importlib.import_module("mcp.types")
Server: Any = importlib.import_module("mcp.server.lowlevel").Server

IS_CAREFUL = "careless" not in sys.argv
SCHEMA = {"type": "object", "properties": {"ounces": {"type": "integer"}}, "required": ["ounces"]}
TOOLS = [types.Tool(name="grams", description="Converts ounces to grams.", inputSchema=SCHEMA)]
INVALID_PARAMS = -32602


def invalid(message: str) -> Exception:
    if hasattr(mcp, "MCPError"):
        refusal: Exception = mcp.MCPError(INVALID_PARAMS, message)
    else:
        refusal = mcp.McpError(types.ErrorData(code=INVALID_PARAMS, message=message))
    return refusal if IS_CAREFUL else ValueError(message)


async def call_tool(name: str, arguments: dict[str, object]) -> list[object]:
    if name != "grams":
        raise invalid("no such tool")

    ounces = arguments.get("ounces")
    if not isinstance(ounces, int | float) or isinstance(ounces, bool):
        raise invalid("ounces must be an integer")
    return [types.TextContent(type="text", text=str(ounces * 28))]


def on_version_1() -> object:
    async def list_tools() -> list[object]:
        return TOOLS

    server = Server("bare")
    server.list_tools()(list_tools)
    server.call_tool()(call_tool)
    return server


def on_version_2() -> object:
    async def list_tools(_context: object, params: object) -> object:
        if IS_CAREFUL and getattr(params, "cursor", None) is not None:
            raise invalid("no such cursor")
        return types.ListToolsResult(tools=TOOLS)

    async def call(_context: object, params: object) -> object:
        request = vars(params)
        try:
            return types.CallToolResult(content=await call_tool(request["name"], request["arguments"] or {}))
        except (ValueError, mcp.MCPError) as error:
            if IS_CAREFUL and request["name"] != "grams":
                raise
            return types.CallToolResult(content=[types.TextContent(type="text", text=str(error))], isError=True)

    handlers: dict[str, Callable[[object, object], Awaitable[object]]] = {
        "on_list_tools": list_tools,
        "on_call_tool": call,
    }
    return Server("bare", **handlers)


async def main() -> None:
    server: Any = on_version_1() if hasattr(Server, "call_tool") else on_version_2()
    async with stdio_server() as streams:
        await server.run(*streams, server.create_initialization_options())


anyio.run(main)
