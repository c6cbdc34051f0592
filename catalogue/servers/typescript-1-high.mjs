// A bare server on version 1 of the TypeScript SDK: on stdio, or on HTTP if it is given a port.

import { randomUUID } from "node:crypto";
import { createServer } from "node:http";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { z } from "zod";
import { grams, info, menu, recipe, simmer } from "./kitchen.mjs";

/** @type {Map<string, StreamableHTTPServerTransport>} */
const sessions = new Map();

function build() {
  const server = new McpServer(info);
  server.tool("grams", "Converts ounces to grams.", { ounces: z.number() }, grams);
  server.tool("simmer", "Takes long enough for another request to overtake it.", simmer);
  server.resource("menu", "kitchen://menu", menu);
  server.prompt("recipe", { dish: z.string() }, recipe);
  return server;
}

async function openSession() {
  /** @type {StreamableHTTPServerTransport} */
  const transport = new StreamableHTTPServerTransport({
    sessionIdGenerator: randomUUID,
    onsessioninitialized: (id) => void sessions.set(id, transport),
  });
  const server = build();
  server.server.onclose = () => sessions.delete(transport.sessionId ?? "");
  await server.connect(transport);
  return transport;
}

/**
 * This SDK leaves the check of `Origin` and the finding of a session to the author.
 * @type {import("node:http").RequestListener}
 */
async function handle(request, response) {
  const { origin, "mcp-session-id": id } = request.headers;
  if (origin && origin !== `http://${request.headers.host}`) {
    return void response.writeHead(403).end();
  }
  if (!/^(127\.0\.0\.1|localhost):/.test(request.headers.host ?? "")) {
    return void response.writeHead(403).end();
  }

  const transport = id ? sessions.get(String(id)) : await openSession();
  if (!transport) {
    return void response.writeHead(404).end();
  }
  await transport.handleRequest(request, response);
}

const port = process.argv[2];
if (port) {
  createServer(handle).listen(Number(port), "127.0.0.1");
} else {
  await build().connect(new StdioServerTransport());
}
