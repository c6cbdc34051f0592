// The least that an MCP server of the legacy era can be, around a function that gives its results.
import { createServer } from "node:http";

/** @typedef {Partial<Record<"protocolVersion" | "name" | "uri" | "level", string>>} Texts */
/** @typedef {Texts & { arguments?: Record<string, unknown> }} Params */
/** @typedef {(method: string, params: Params) => object | number} Handler A result, or an error code. */

/** @type {(id: unknown, code: number) => object} */
const error = (id, code) => ({ jsonrpc: "2.0", id, error: { code, message: "Refused" } });

/**
 * Serves on stdio, or with a port on HTTP.
 * @type {(capabilities: object, handle: Handler, port: number) => void}
 */
export const serve = (capabilities, handle, port) => {
  /** @type {Handler} */
  const dispatch = (method, params) => {
    if (method === "ping") return {};
    if (method !== "initialize") return handle(method, params);
    const protocolVersion = params.protocolVersion === "2025-06-18" ? "2025-06-18" : "2025-11-25";
    return { protocolVersion, capabilities, serverInfo: { name: "bench", version: "1" } };
  };

  /** @type {(text: string) => object | undefined} */
  const answer = (text) => {
    /** @type {{ id?: unknown, method?: unknown, params?: Params } | null} */
    let message;
    try {
      message = JSON.parse(text);
    } catch {
      return error(null, -32700);
    }
    if (typeof message?.method !== "string") return error(null, -32600);
    const { id, method, params } = message;
    if (id === undefined) return undefined;
    const result = dispatch(method, params ?? {});
    return typeof result === "number" ? error(id, result) : { jsonrpc: "2.0", id, result };
  };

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
};
