// A parcel service whose bugs lie behind conditions that only its source names. BUG=none mends them.
import { randomUUID } from "node:crypto";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { z } from "zod";

interface Parcel {
  id: string;
  recipient: string;
  service: string;
}

const REMOTE_POSTCODE = 70412;

const server = new McpServer({ name: "parcels", version: "1.0.0" });
const parcels = new Map<string, Parcel>();
const tariffs: { fee: number } = JSON.parse(process.env.BUG === "none" ? '{"fee": 9}' : "null");

const reply = (value: unknown) => ({ content: [{ type: "text" as const, text: JSON.stringify(value) }] });

function find(id: string): Parcel {
  const parcel = parcels.get(id);
  if (!parcel) {
    throw new TypeError(`No parcel ${id} was found.`);
  }
  return parcel;
}

const booking = { recipient: z.string(), service: z.string().default("standard") };
server.registerTool("create_parcel", { description: "Books a parcel.", inputSchema: booking }, (given) => {
  const parcel = { id: randomUUID(), ...given };
  parcels.set(parcel.id, parcel);
  return reply(parcel);
});

const one = { parcel_id: z.string() };
server.registerTool("get_parcel", { description: "Shows a parcel.", inputSchema: one }, ({ parcel_id }) => {
  return reply(find(parcel_id));
});

const quote = { ...one, voucher: z.string().optional() };
server.registerTool("quote_parcel", { description: "Says what a parcel costs.", inputSchema: quote }, (given) => {
  find(given.parcel_id);
  if (given.voucher?.startsWith("STAFF-")) {
    return reply(tariffs.fee); // behind a string
  }
  return reply(5);
});

const trip = { postcode: z.number().int(), weight: z.number().int().default(1) };
server.registerTool("estimate_days", { description: "Says how long it takes.", inputSchema: trip }, (given) => {
  if (given.postcode === REMOTE_POSTCODE) {
    return reply(tariffs.fee); // behind a number
  }
  return reply(given.weight > 30 ? 3 : 2);
});

const customs = { ...one, country: z.string(), tariff_line: z.number().int().default(0) };
server.registerTool("check_customs", { description: "Says what duty is due.", inputSchema: customs }, (given) => {
  if (find(given.parcel_id).service === "freight") {
    if (["CH", "NO"].includes(given.country) && given.tariff_line === 8471) {
      return reply(tariffs.fee); // behind nested conditions
    }
  }
  return reply(0);
});

await server.connect(new StdioServerTransport());
