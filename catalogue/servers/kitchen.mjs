// What the bare servers on the TypeScript SDK answer.

import { setTimeout } from "node:timers/promises";

export const info = { name: "bare", version: "1.0.0" };

const isCareful = !process.argv.includes("careless");
const INVALID_PARAMS = -32602;

/** @param {string} text */
const block = (text) => ({ type: /** @type {const} */ ("text"), text });

/** @param {{ounces: number}} input */
export const grams = ({ ounces }) => ({ content: [block(String(ounces * 28))] });

export const simmer = async () => ({ content: [block(await setTimeout(200, "done"))] });

export const menu = () => ({ contents: [{ uri: "kitchen://menu", text: "soup" }] });

/** @param {{dish: string}} input */
export const recipe = ({ dish }) => ({
  messages: [{ role: /** @type {const} */ ("user"), content: block(`How do I make ${dish}?`) }],
});

/** @param {string} message */
const invalid = (message) => Object.assign(new Error(message), { code: INVALID_PARAMS });

/**
 * The handler of `tools/list` on the low-level API.
 * @param {{params?: {cursor?: string}}} request
 */
export function listTools({ params }) {
  if (isCareful && params?.cursor !== undefined) {
    throw invalid("no such cursor");
  }

  const properties = { ounces: { type: "number" } };
  const dialect = isCareful ? {} : { $schema: "http://json-schema.org/draft-07/schema#" };
  const inputSchema = { ...dialect, type: /** @type {const} */ ("object"), properties, required: ["ounces"] };
  return { tools: [{ name: "grams", description: "Converts ounces to grams.", inputSchema }] };
}

/**
 * The handler of `tools/call` on the low-level API.
 * @param {{params: {name: string, arguments?: Record<string, unknown>}}} request
 */
export function callTool({ params }) {
  if (isCareful && params.name !== "grams") {
    throw invalid("no such tool");
  }

  const ounces = params.arguments?.ounces;
  if (params.name === "grams" && typeof ounces === "number") {
    return grams({ ounces });
  }
  if (!isCareful && params.name === "grams") {
    throw invalid(JSON.stringify([{ path: ["ounces"], expected: "number", received: typeof ounces }], null, 2));
  }
  return { content: [block("the only tool is grams, which takes a number of ounces")], isError: true };
}
