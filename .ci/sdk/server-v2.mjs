// A small server on version 2 of the official TypeScript SDK: on stdio, or on HTTP if it is given a port.

import { createServer } from "node:http";
import { localhostOriginValidation, toNodeHandler } from "@modelcontextprotocol/node";
import { createMcpHandler, McpServer } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import * as z from "zod";
import { grams, info, menu, recipe } from "./kitchen.mjs";

function build() {
  const server = new McpServer(info);
  server.registerTool("grams", grams.definition, grams.run);
  server.registerResource("menu", menu.uri, menu.definition, menu.read);
  server.registerPrompt("recipe", { argsSchema: z.object(recipe.shape) }, recipe.get);
  return server;
}

const port = process.argv[2];
if (port) {
  const handle = toNodeHandler(createMcpHandler(build));
  const hasLocalOrigin = localhostOriginValidation();
  createServer((request, response) => {
    if (hasLocalOrigin(request, response)) handle(request, response);
  }).listen(Number(port), "127.0.0.1");
} else {
  serveStdio(build);
}
