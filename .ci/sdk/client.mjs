// Uses the reference server through the official TypeScript client, and prints what it got as JSON.
// Usage: client.mjs legacy|auto URL|COMMAND...

import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const [mode, target, ...args] = process.argv.slice(2);
const client = new Client(
  { name: "client", version: "1.0.0" },
  { versionNegotiation: { mode: mode === "legacy" ? "legacy" : "auto" } },
);
await client.connect(
  args.length
    ? new StdioClientTransport({ command: target, args })
    : new StreamableHTTPClientTransport(new URL(target)),
);
const { tools } = await client.listTools();
const added = await client.callTool({ name: "add", arguments: { a: 2, b: 3 } });
await client.callTool({ name: "set_note", arguments: { text: "grüß dich" } });
const [note] = (await client.readResource({ uri: "ref://note" })).contents;
const [{ content: greeting }] = (await client.getPrompt({ name: "greet", arguments: { name: "Ada" } })).messages;
const seen = {
  revision: client.getNegotiatedProtocolVersion(),
  tools: tools.map((tool) => tool.name),
  added: added.structuredContent,
  note: "text" in note && note.text,
  greeting: "text" in greeting && greeting.text,
};
console.log(JSON.stringify(seen));
await client.close();
