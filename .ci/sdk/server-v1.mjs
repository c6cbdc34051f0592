// A small server on version 1 of the official TypeScript SDK, on stdio.

import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { grams, info, menu, recipe } from "./kitchen.mjs";

const server = new McpServer(info);
server.registerTool("grams", grams.definition, grams.run);
server.registerResource("menu", menu.uri, menu.definition, menu.read);
server.registerPrompt("recipe", { argsSchema: recipe.shape }, recipe.get);
await server.connect(new StdioServerTransport());
