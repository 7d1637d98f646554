import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";

const FLUSH_LIMIT_MS = 30_000;

/** Control characters but tab and newline, and the marks that reorder text on the screen. */
const UNSAFE = /[^\P{Cc}\t\n]|[\u202a-\u202e\u2066-\u2069]/gu;

/**
 * Text from a model, a tool or a server, with whatever a terminal would obey spelled out as JSON does. It goes character
 * by character, so a sequence that is split over two chunks is harmless too.
 */
export function printable(untrusted: string): string {
  return untrusted.replace(UNSAFE, (character) =>
    character === "\r" ? "" : `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}

export function oneLine(untrusted: string, maxLength = Number.POSITIVE_INFINITY): string {
  const characters = [...printable(untrusted).replace(/\s+/g, " ").trim()];
  return characters.length > maxLength ? `${characters.slice(0, maxLength - 1).join("")}…` : characters.join("");
}

export function printJson(value: unknown): void {
  console.log(printable(JSON.stringify(value, null, 2)));
}

/** The argument itself, or all of stdin where it is `-`. */
export async function argumentOrStdin(argument: string): Promise<string> {
  return argument === "-" ? text(process.stdin) : argument;
}

/** Ends the process once its output is written, although a tool may have left a timer or a socket open. */
export async function exit(): Promise<never> {
  const flushed = [process.stdout, process.stderr].map((stream) => new Promise((resolve) => stream.write("", resolve)));
  await Promise.race([Promise.all(flushed), sleep(FLUSH_LIMIT_MS)]);
  process.exit();
}
