// The least that an MCP server can be, so that a benchmark measures the client. With a port it serves HTTP.
import { createServer } from "node:http";

/** @typedef {{ id?: unknown, method?: unknown, params?: { protocolVersion?: string, name?: string, arguments?: Record<string, unknown> } }} Message */

const tools = [
  {
    name: "echo",
    description: "Returns its text.",
    inputSchema: { type: "object", properties: { text: { type: "string" } }, required: ["text"] },
  },
  {
    name: "add",
    description: "Adds two numbers.",
    inputSchema: { type: "object", properties: { a: { type: "number" }, b: { type: "number" } }, required: ["a", "b"] },
  },
];

/** @type {(id: unknown, code: number, message: string) => object} */
const error = (id, code, message) => ({ jsonrpc: "2.0", id, error: { code, message } });

/** @type {(name: string | undefined, given: Record<string, unknown>) => string | undefined} */
const call = (name, { text, a, b }) => {
  if (name === "echo") return typeof text === "string" ? text : undefined;
  return typeof a === "number" && typeof b === "number" ? String(a + b) : undefined;
};

/** @type {(text: string) => object | undefined} */
const answer = (text) => {
  /** @type {Message | null} */
  let message;
  try {
    message = JSON.parse(text);
  } catch {
    return error(null, -32700, "Parse error");
  }
  if (typeof message?.method !== "string") return error(null, -32600, "Invalid request");
  const { id, method, params } = message;
  if (id === undefined) return undefined;
  /** @type {(value: object) => object} */
  const result = (value) => ({ jsonrpc: "2.0", id, result: value });
  if (method === "tools/call") {
    if (!tools.some((tool) => tool.name === params?.name)) return error(id, -32602, "Unknown tool");
    const output = call(params?.name, params?.arguments ?? {});
    return result({ content: [{ type: "text", text: output ?? "Invalid arguments" }], isError: output === undefined });
  }
  if (method === "ping") return result({});
  if (method === "tools/list") return result({ tools });
  if (method !== "initialize") return error(id, -32601, "Method not found");
  const protocolVersion = params?.protocolVersion === "2025-06-18" ? "2025-06-18" : "2025-11-25";
  return result({ protocolVersion, capabilities: { tools: {} }, serverInfo: { name: "minimal", version: "1" } });
};

const port = Number(process.argv[2]);
if (port) {
  createServer((request, response) => {
    let body = "";
    request.setEncoding("utf8").on("data", (chunk) => {
      body += chunk;
    });
    request.on("end", () => {
      const reply = request.method === "POST" ? answer(body) : undefined;
      const text = reply ? JSON.stringify(reply) : "";
      const status = request.method !== "POST" ? 405 : reply ? 200 : 202;
      response.writeHead(status, { "content-type": "application/json", "content-length": Buffer.byteLength(text) });
      response.end(text);
    });
  }).listen(port, "127.0.0.1");
} else {
  let rest = "";
  process.stdin.setEncoding("utf8").on("data", (chunk) => {
    const lines = (rest + chunk).split("\n");
    rest = lines.pop() ?? "";
    const replies = lines.map(answer).filter(Boolean);
    if (replies.length > 0) process.stdout.write(`${replies.map((reply) => JSON.stringify(reply)).join("\n")}\n`);
  });
}
