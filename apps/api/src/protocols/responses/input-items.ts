import { type JsonObject, ToolyardError } from "@toolyard/core/base";
import type { Part, Turn } from "@toolyard/core/model";
import { MAX_PAGE_BYTES } from "@toolyard/core/runs";
import { isString, over } from "../native.ts";
import { inputItemId } from "./ids.ts";
import { encodeItems } from "./items.ts";
import type { ItemList } from "./wire.ts";

export interface ItemQuery {
  limit: number;
  order: "asc" | "desc";
  after?: string;
  /** Whether reasoning has `encrypted_content`. */
  encrypted: boolean;
}

/** One page of what a generation's model was given. */
export function pageOfInput(generationId: string, turns: Turn[], query: ItemQuery): ItemList {
  const { limit, order, after, encrypted } = query;
  const items = encodeItems(turns.map((turn) => ({ ...turn, parts: turn.parts.filter(canBeShown) })));
  const all = items.map((item, position) => ({ id: inputItemId(generationId, position), item }));
  if (order === "desc") all.reverse();
  const start = all.findIndex(({ id }) => id === after) + 1;
  if (after !== undefined && start === 0) {
    throw new ToolyardError("invalid_request", "after: this response has no such input item.", { param: "after" });
  }
  const data = fitting(all.slice(start, start + limit).map(({ id, item }) => ({ ...listed(item, encrypted), id })));
  const [first, last] = [data[0]?.id ?? null, data.at(-1)?.id ?? null];
  return { object: "list", data, first_id: first, last_id: last, has_more: start + data.length < all.length };
}

/** The first items that fit on a page, and at least one. */
function fitting<Item>(items: Item[]): Item[] {
  let bytes = 0;
  const excess = items.findIndex((item) => {
    bytes += Buffer.byteLength(JSON.stringify(item));
    return bytes > MAX_PAGE_BYTES;
  });
  return excess < 0 ? items : items.slice(0, Math.max(excess, 1));
}

/** An earlier turn may have come by another door, or from a provider of another protocol. */
function canBeShown(part: Part): boolean {
  if (part.type === "opaque") return part.native?.protocol === "responses";
  return part.type !== "media" || part.kind !== "audio";
}

/** A listed item has none of the short forms that a request may use. */
function listed({ encrypted_content: blob, ...item }: JsonObject, encrypted: boolean): JsonObject {
  if (item.type === "reasoning") return over(item, { encrypted_content: encrypted ? blob : undefined });
  const { role, content: text } = item;
  if (!isString(text)) return over(item, { status: "completed" });
  const part = role === "assistant" ? { type: "output_text", text, annotations: [] } : { type: "input_text", text };
  return over(item, { type: "message", status: "completed", content: [part] });
}
