import { isUtf8 } from "node:buffer";

const NEWLINE = 0x0a;

export interface LineHandlers {
  /** Unless `isValid`, the line held bytes that are not UTF-8, and has U+FFFD in their place. */
  onLine(line: string, isValid: boolean): void;
  /** Called once for each line that passes the limit, as soon as it does. The rest of that line is dropped. */
  onTooLong(start: string): void;
}

/** Cuts bytes into lines, without their BOM or CR, and never holds more than `maxBytes`. Blank lines are skipped. */
export class LineSplitter {
  readonly #maxBytes: number;
  readonly #handlers: LineHandlers;
  #pieces: Buffer[] = [];
  #size = 0;

  constructor(maxBytes: number, handlers: LineHandlers) {
    this.#maxBytes = maxBytes;
    this.#handlers = handlers;
  }

  push(chunk: Buffer): void {
    let start = 0;
    for (let end = chunk.indexOf(NEWLINE); end >= 0; end = chunk.indexOf(NEWLINE, start)) {
      this.#append(chunk.subarray(start, end));
      this.flush();
      start = end + 1;
    }
    if (start < chunk.length) this.#append(chunk.subarray(start));
  }

  /** Ends the current line, as the end of the stream does. */
  flush(): void {
    const bytes = Buffer.concat(this.#pieces);
    const text = bytes.toString();
    this.#pieces = [];
    this.#size = 0;
    if (text.trim()) this.#handlers.onLine(text.replace(/^\uFEFF|\r$/g, ""), isUtf8(bytes));
  }

  #append(piece: Buffer): void {
    if (this.#size > this.#maxBytes) return;
    this.#pieces.push(piece);
    this.#size += piece.length;
    if (this.#size <= this.#maxBytes) return;
    const start = Buffer.concat(this.#pieces, Math.min(this.#maxBytes, 1024)).toString();
    this.#pieces = [];
    this.#handlers.onTooLong(start);
  }
}
