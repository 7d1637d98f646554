import { stat } from "node:fs/promises";
import { pathToFileURL } from "node:url";
import type { Module } from "./yard.ts";

const TYPESCRIPT = /\.[cm]?ts$/;

/** The default export of the JavaScript or TypeScript file at `path`. */
export async function importModule(path: string): Promise<Module> {
  if (!(await stat(path).catch(() => undefined))?.isFile()) throw new Error(`there is no file at ${path}`);
  const exported = defaultOf(
    TYPESCRIPT.test(path) ? await importTypeScript(path) : await import(pathToFileURL(path).href),
  );
  // CommonJS that was compiled from an ES module has its default export one level further down.
  const setUp = typeof exported === "function" ? exported : defaultOf(exported);
  if (typeof setUp !== "function") throw new Error("its default export must be a function that takes the yard");
  return setUp as Module;
}

async function importTypeScript(path: string): Promise<unknown> {
  const { createJiti } = await import("jiti");
  // The cache would fall back to the shared temporary folder, where another user could put code for us to run.
  return createJiti(path, { fsCache: false }).import(path);
}

function defaultOf(namespace: unknown): unknown {
  return Object(namespace).default ?? namespace;
}
