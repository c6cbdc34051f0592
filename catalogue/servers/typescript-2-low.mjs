// A bare server on the low-level API of version 2 of the TypeScript SDK, on stdio.

import { Server } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { callTool, info, listTools } from "./kitchen.mjs";

serveStdio(() => {
  const server = new Server(info, { capabilities: { tools: {} } });
  server.setRequestHandler("tools/list", listTools);
  server.setRequestHandler("tools/call", callTool);
  return server;
});
