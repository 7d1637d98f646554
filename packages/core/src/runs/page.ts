import { type Holding, measure, weighLength, weighStructure, weighText } from "../limits/index.ts";
import type { Page } from "../model/index.ts";

export const MAX_PAGE_BYTES = 8 * 1024 * 1024;
const MAX_PAGE_VALUES = 500_000;
/** Of stored bytes, read at once. */
const BATCH_BYTES = 1024 * 1024;
/** A generation's bytes include its results, which a list leaves unread. So they alone must not refuse a page. */
const MAX_READ_BYTES = 16 * 1024 * 1024;

/** A record's id, at most how many bytes it takes to read it, and the time under which it is indexed. */
export type Listed = [id: string, bytes: number, time: number];

interface Filling<T> {
  limit: number;
  /** Gives nothing for a record that is not to be listed after all. */
  read(id: string): Promise<T | undefined>;
  holding: Holding;
}

/**
 * Reads records in order until the page is full, or the heap has no room for more. A page that ends early has at least
 * one record, so that its reader can go on.
 */
export async function fillPage<T>(
  listed: AsyncIterable<Listed[]>,
  { limit, read, holding }: Filling<T>,
): Promise<Page<T>> {
  const data: T[] = [];
  const page = { bytes: 0, values: 0 };
  const hasRoom = (weight: number): boolean => {
    if (data.length > 0) return holding.tryTake(weight);
    holding.take(weight, "The page's first record");
    return true;
  };

  for await (const { ids, bytes } of batchesOf(listed)) {
    const before = holding.weight;
    if (!hasRoom(weighLength(Math.min(bytes, MAX_READ_BYTES)))) return { data, has_more: true };
    const records = await Promise.all(ids.map(read));
    holding.set(before);
    for (const record of records) {
      if (record === undefined) continue;
      if (data.length === limit) return { data, has_more: true };
      const text = JSON.stringify(record);
      const meter = measure(text);
      page.bytes += Buffer.byteLength(text);
      page.values += meter.values;
      const isFull = data.length > 0 && (page.bytes > MAX_PAGE_BYTES || page.values > MAX_PAGE_VALUES);
      if (isFull || !hasRoom(weighText(text) + weighStructure(meter))) return { data, has_more: true };
      data.push(record);
    }
  }
  return { data, has_more: false };
}

async function* batchesOf(parts: AsyncIterable<Listed[]>): AsyncGenerator<{ ids: string[]; bytes: number }> {
  for await (const listed of parts) {
    const batches: { ids: string[]; bytes: number }[] = [];
    for (const [id, bytes] of listed) {
      const last = batches.at(-1);
      if (last && last.bytes + bytes <= BATCH_BYTES) {
        last.ids.push(id);
        last.bytes += bytes;
      } else batches.push({ ids: [id], bytes });
    }
    yield* batches;
  }
}
