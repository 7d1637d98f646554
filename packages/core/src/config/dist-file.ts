import { fileURLToPath } from "node:url";

/** The path of a file in the package's dist/, whether this code runs from there or from source. */
export function distFile(name: string): string {
  const dist = import.meta.url.endsWith(".ts") ? "../../../../dist/" : "./";
  return fileURLToPath(new URL(dist + name, import.meta.url));
}
