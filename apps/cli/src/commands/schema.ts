import { configJsonSchema } from "@toolyard/core/config";
import { printJson } from "../terminal.ts";

export function schema(): void {
  printJson(configJsonSchema());
}
