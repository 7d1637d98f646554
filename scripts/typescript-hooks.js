import { readFile } from "node:fs/promises";
import { extname } from "node:path";
import { transform } from "esbuild";

const LOADERS = { ".ts": "ts", ".lua": "text" };

export async function load(url, context, nextLoad) {
  const loader = url.startsWith("file:") && LOADERS[extname(new URL(url).pathname)];
  if (!loader) return nextLoad(url, context);
  const source = await readFile(new URL(url), "utf8");
  const { code } = await transform(source, {
    loader,
    format: "esm",
    target: "node20.19",
    sourcefile: url,
    sourcemap: "inline",
  });
  return { format: "module", source: code, shortCircuit: true };
}
