"""Lists a server's tools through the official Python client, and calls each one. `mcproof client` starts it."""

import os
import sys
from contextlib import suppress

import anyio
from mcp import Client, MCPError, StdioServerParameters


async def main(address: str) -> None:
    server = address if address.startswith("http") else StdioServerParameters(command=address)
    mode = "auto" if os.environ["MCP_CONFORMANCE_PROTOCOL_VERSION"] >= "2026" else "legacy"

    async with Client(server, mode=mode, read_timeout_seconds=2) as client:
        page = await client.list_tools()
        tools = list(page.tools)
        while page.next_cursor is not None:
            page = await client.list_tools(cursor=page.next_cursor)
            tools += page.tools

        for tool in tools:
            with suppress(MCPError):
                await client.call_tool(tool.name, {})


anyio.run(main, sys.argv[-1])
