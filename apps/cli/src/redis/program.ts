import { execFile } from "node:child_process";
import { accessSync, constants, existsSync, readdirSync, statSync } from "node:fs";
import { delimiter, join } from "node:path";
import { promisify } from "node:util";

export const run = promisify(execFile);

/** A Redis or Valkey server, with the variables that it needs in order to start. */
export interface RedisProgram {
  path: string;
  env: Record<string, string>;
}

export function findOnPath(name: string): string | undefined {
  const folders = (process.env.PATH ?? "").split(delimiter).filter(Boolean);
  return folders.map((folder) => join(folder, name)).find(isExecutable);
}

function isExecutable(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

/** The server in a conda environment or in unpacked Debian packages. */
export function programIn(folder: string): RedisProgram | undefined {
  const valkey = join(folder, "bin/valkey-server");
  if (existsSync(valkey)) return { path: valkey, env: {} };
  const redis = join(folder, "usr/bin/redis-server");
  if (!existsSync(redis)) return undefined;
  const libraries = ["usr/lib", "lib"]
    .map((name) => join(folder, name))
    .filter((path) => existsSync(path))
    .flatMap((path) => readdirSync(path).map((architecture) => join(path, architecture)));
  return { path: redis, env: { LD_LIBRARY_PATH: libraries.join(delimiter) } };
}

/** Whether it starts on this machine and is version 7 or later, which our scripts need. */
export async function isUsable(program: RedisProgram): Promise<boolean> {
  try {
    const { stdout } = await run(program.path, ["--version"], {
      env: { ...process.env, ...program.env },
      timeout: 30_000,
    });
    return Number(/\bv=(\d+)\./.exec(stdout)?.[1]) >= 7;
  } catch {
    return false;
  }
}
