// Does a Dockerfile's steps in plain folders, one for each stage. The host stands in for the base image.
import { cp, mkdir } from "node:fs/promises";
import { basename, join, resolve } from "node:path";
import { ROOT, readText, run } from "./files.ts";

/** Answers with the last stage: its `root` folder, its `env`, and the text of its other instructions by name. */
export async function replayImage(folder: string) {
  const context = await copyContext(join(folder, "context"));
  const roots = {};
  let stage;
  for (const line of readText("Dockerfile").split("\n")) {
    if (line === "" || line.startsWith("#")) continue;
    const [instruction, ...words] = line.split(" ");
    const inStage = (path) => join(stage.root, resolve(stage.WORKDIR, path));
    if (instruction === "FROM") {
      const [image, , name = "final"] = words;
      roots[name] = join(folder, name);
      stage = { image, root: roots[name], WORKDIR: "/", env: {} };
    } else if (instruction === "COPY") {
      const from = words[0].startsWith("--from=") ? roots[words.shift().slice("--from=".length)] : context;
      const target = words.pop();
      for (const source of words) {
        const destination = inStage(target.endsWith("/") ? join(target, basename(source)) : target);
        await cp(join(from, source), destination, { recursive: true, verbatimSymlinks: true });
      }
    } else if (instruction === "RUN") {
      // The system's packages would land on the host, so tini comes from PATH instead.
      if (words[0] === "apt-get") continue;
      await mkdir(inStage("."), { recursive: true });
      await run("sh", ["-c", words.join(" ")], { cwd: inStage("."), env: { ...registrySettings(), ...stage.env } });
    } else if (instruction === "ENV") {
      Object.assign(stage.env, Object.fromEntries(words.map((word) => word.split("="))));
    } else if (["WORKDIR", "USER", "EXPOSE", "ENTRYPOINT", "CMD"].includes(instruction)) {
      stage[instruction] = words.join(" ");
    } else {
      throw new Error(`This line of the Dockerfile cannot be replayed: ${line}`);
    }
  }
  return stage;
}

/** What .dockerignore lets through, which is a list of exceptions to `*`. */
async function copyContext(context: string) {
  const filter = (path) => basename(path) !== "node_modules";
  for (const [, path] of readText("../.dockerignore").matchAll(/^!(.+)$/gm)) {
    await cp(join(ROOT, path), join(context, path), { recursive: true, filter });
  }
  return context;
}

/** How this machine reaches its registry, without what an outer `npx` says of its own project. */
function registrySettings() {
  const wanted = /^(npm_config_(registry|cache|userconfig|cafile)|(https?|no)_proxy|node_extra_ca_certs)$/i;
  return Object.fromEntries(Object.entries(process.env).filter(([name]) => wanted.test(name)));
}
