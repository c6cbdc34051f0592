// Two trivial tools, so that a benchmark measures the client: minimal.mjs [--full] [PORT]. With a port it serves HTTP.
// With --full it also has a resource, subscriptions and logging.
import { parseArgs } from "node:util";
import { serve } from "./wire.mjs";

const { values, positionals } = parseArgs({ options: { full: { type: "boolean" } }, allowPositionals: true });
const URI = "bench://greeting";
const LEVELS = ["debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"];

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

/** @type {(name: string | undefined, given: Record<string, unknown>) => string | undefined} */
const call = (name, { text, a, b }) => {
  if (name === "echo") return typeof text === "string" ? text : undefined;
  return typeof a === "number" && typeof b === "number" ? String(a + b) : undefined;
};

/** @type {import("./wire.mjs").Handler} */
const handleTheRest = (method, { uri, level = "" }) => {
  if (method === "logging/setLevel") return LEVELS.includes(level) ? {} : -32602;
  if (method === "resources/list") return { resources: [{ uri: URI, name: "greeting" }] };
  if (method === "resources/templates/list") return { resourceTemplates: [] };
  if (method === "resources/read") return uri === URI ? { contents: [{ uri, text: "Hello" }] } : -32002;
  if (method === "resources/subscribe" || method === "resources/unsubscribe") return uri === URI ? {} : -32002;
  return -32601;
};

/** @type {import("./wire.mjs").Handler} */
const handle = (method, params) => {
  if (method === "tools/list") return { tools };
  if (method !== "tools/call") return values.full ? handleTheRest(method, params) : -32601;
  if (!tools.some((tool) => tool.name === params.name)) return -32602;
  const output = call(params.name, params.arguments ?? {});
  return { content: [{ type: "text", text: output ?? "Invalid arguments" }], isError: output === undefined };
};

const full = { tools: { listChanged: true }, resources: { subscribe: true, listChanged: true }, logging: {} };
serve(values.full ? full : { tools: {} }, handle, Number(positionals[0]));
