// What the servers on both generations of the TypeScript SDK offer.

import * as z from "zod";

export const info = { name: "kitchen", version: "1.0.0" };

/** @param {string} text */
const block = (text) => ({ type: /** @type {const} */ ("text"), text });

export const grams = {
  definition: {
    description: "Converts ounces to grams.",
    inputSchema: z.object({ ounces: z.number().int() }),
    annotations: { readOnlyHint: true, openWorldHint: false },
  },
  /** @param {{ounces: number}} input */
  run: ({ ounces }) => ({ content: [block(String(ounces * 28))] }),
};

export const menu = {
  uri: "kitchen://menu",
  definition: { description: "What is served today.", mimeType: "text/plain" },
  read: () => ({ contents: [{ uri: "kitchen://menu", text: "soup" }] }),
};

export const recipe = {
  shape: { dish: z.string() },
  /** @param {{dish: string}} input */
  get: ({ dish }) => ({
    messages: [{ role: /** @type {const} */ ("user"), content: block(`How do I make ${dish}?`) }],
  }),
};
