import { pipeline, Readable, type Transform } from "node:stream";
import { createBrotliDecompress, createGunzip, createInflate, createInflateRaw } from "node:zlib";
import { OutboundError } from "./errors.ts";

type Chunks = AsyncGenerator<Buffer, void>;

export const ACCEPT_ENCODING = "gzip, deflate, br";
const MAX_CODINGS = 2;

/** Each is given the first byte of its input: many servers send `deflate` without its zlib header. */
const DECODERS = new Map<string, (firstByte: number) => Transform>([
  ["gzip", () => createGunzip()],
  ["x-gzip", () => createGunzip()],
  ["deflate", (firstByte) => ((firstByte & 0x0f) === 8 ? createInflate() : createInflateRaw())],
  ["br", () => createBrotliDecompress()],
]);

interface BodyFacts {
  contentEncoding: string | undefined;
  contentLength: number;
  maxBytes: number;
}

/** A response's body, decompressed and capped as it streams. It holds a connection until it is read or discarded. */
export class ResponseBody {
  readonly #source: Readable;
  readonly #facts: BodyFacts;

  constructor(source: Readable, facts: BodyFacts) {
    // An abort may come while nobody reads. A reader still sees the error.
    this.#source = source.on("error", () => {});
    this.#facts = facts;
  }

  async *chunks(): Chunks {
    const { contentLength, maxBytes } = this.#facts;
    try {
      if (contentLength > maxBytes) throw tooLarge(maxBytes);
      yield* this.#decoded();
    } finally {
      this.discard();
    }
  }

  async bytes(): Promise<Buffer> {
    const chunks: Buffer[] = [];
    for await (const chunk of this.chunks()) chunks.push(chunk);
    return Buffer.concat(chunks);
  }

  /** For error messages: as much of the first `length` bytes as arrives within `waitMs`. Never throws. */
  async start(length: number, waitMs = 2000): Promise<Buffer> {
    const chunks: Buffer[] = [];
    const timer = setTimeout(() => this.discard(), waitMs);
    try {
      let size = 0;
      for await (const chunk of this.#decoded()) {
        chunks.push(chunk);
        size += chunk.length;
        if (size >= length) break;
      }
    } catch {
      // What came before the failure is the answer.
    }
    clearTimeout(timer);
    this.discard();
    return Buffer.concat(chunks).subarray(0, length);
  }

  discard(): void {
    this.#source.destroy();
  }

  /** Every stage is capped, since an endless stream can decompress to nothing. */
  #decoded(): Chunks {
    const { contentEncoding = "", maxBytes } = this.#facts;
    const codings = contentEncoding.toLowerCase().match(/[^\s,]+/g) ?? [];
    if (codings.length > MAX_CODINGS)
      throw new OutboundError("bad_encoding", "the response is compressed too many times");
    return codings.reduceRight(
      (input, coding) => capped(decompressed(input, coding), maxBytes),
      capped(this.#source, maxBytes),
    );
  }
}

async function* capped(input: AsyncIterable<Buffer>, maxBytes: number): Chunks {
  let size = 0;
  for await (const chunk of input) {
    size += chunk.length;
    if (size > maxBytes) throw tooLarge(maxBytes);
    yield chunk;
  }
}

async function* decompressed(input: Chunks, coding: string): Chunks {
  const createDecoder = DECODERS.get(coding);
  if (!createDecoder) {
    // Servers put all sorts in this header, such as "utf-8". Like browsers, take those to mean no compression.
    if (coding !== "zstd" && coding !== "compress") return yield* input;
    throw new OutboundError("bad_encoding", `the response is compressed with ${coding}, which was not asked for`);
  }
  const first = await input.next();
  if (first.done) return;
  const decoder = createDecoder(first.value[0] ?? 0);
  decoder.write(first.value);
  try {
    yield* pipeline(Readable.from(input, { objectMode: false }), decoder, () => {});
  } catch (cause) {
    if (!(cause instanceof Error && "code" in cause && /^(Z_|ERR__?(BROTLI|ERROR))/.test(String(cause.code))))
      throw cause;
    throw new OutboundError("bad_encoding", `the response is not valid ${coding} data (${cause.message})`, { cause });
  }
}

function tooLarge(maxBytes: number): OutboundError {
  return new OutboundError("too_large", `the response is larger than the limit of ${maxBytes} bytes`);
}
