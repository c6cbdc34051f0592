"""Uses the reference server through the official Python client, and prints what it got as JSON.

Usage: client.py legacy|auto URL|COMMAND...
"""

import json
import sys

import anyio
from mcp import Client, StdioServerParameters
from mcp.types import TextContent, TextResourceContents


async def main() -> None:
    _, mode, target, *arguments = sys.argv
    server = StdioServerParameters(command=target, args=arguments) if arguments else target
    async with Client(server, mode=mode) as client:
        page = await client.list_tools()
        tools = list(page.tools)
        while page.next_cursor is not None:
            page = await client.list_tools(cursor=page.next_cursor)
            tools += page.tools
        added = await client.call_tool("add", {"a": 2, "b": 3})
        await client.call_tool("set_note", {"text": "grüß dich"})
        note = (await client.read_resource("ref://note")).contents[0]
        greeting = (await client.get_prompt("greet", {"name": "Ada"})).messages[0].content
        assert isinstance(note, TextResourceContents) and isinstance(greeting, TextContent)
        seen = {
            "revision": client.protocol_version,
            "tools": [tool.name for tool in tools],
            "added": added.structured_content,
            "note": note.text,
            "greeting": greeting.text,
        }
        print(json.dumps(seen))


anyio.run(main)
