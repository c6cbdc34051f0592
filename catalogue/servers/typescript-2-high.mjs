// A bare server on version 2 of the TypeScript SDK: on stdio, or on HTTP if it is given a port.

import { createServer } from "node:http";
import { localhostHostValidation, localhostOriginValidation, toNodeHandler } from "@modelcontextprotocol/node";
import { createMcpHandler, McpServer } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { z } from "zod";
import { grams, info, menu, recipe, simmer } from "./kitchen.mjs";

function build() {
  const server = new McpServer(info);
  const inputSchema = z.object({ ounces: z.number() });
  server.registerTool("grams", { description: "Converts ounces to grams.", inputSchema }, grams);
  server.registerTool("simmer", { description: "Takes long enough for another request to overtake it." }, simmer);
  server.registerResource("menu", "kitchen://menu", {}, menu);
  server.registerPrompt("recipe", { argsSchema: z.object({ dish: z.string() }) }, recipe);
  return server;
}

const port = process.argv[2];
if (port) {
  const handle = toNodeHandler(createMcpHandler(build));
  const guards = [localhostHostValidation(), localhostOriginValidation()];
  createServer((request, response) => {
    if (guards.every((isAllowed) => isAllowed(request, response))) handle(request, response);
  }).listen(Number(port), "127.0.0.1");
} else {
  serveStdio(build);
}
