// Lists a server's tools through the official TypeScript client, and calls each one. `mcproof client` starts it.

import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const address = process.argv[2];
const mode = (process.env.MCP_CONFORMANCE_PROTOCOL_VERSION ?? "") >= "2026" ? "auto" : "legacy";
const client = new Client({ name: "driver", version: "1.0.0" }, { versionNegotiation: { mode } });
await client.connect(
  address.startsWith("http")
    ? new StreamableHTTPClientTransport(new URL(address))
    : new StdioClientTransport({ command: address }),
);

for (const { name } of (await client.listTools()).tools) {
  await client.callTool({ name, arguments: {} }, { timeout: 2000 }).catch(console.error);
}
await client.close();
