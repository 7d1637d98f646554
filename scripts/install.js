// Installs the dependencies if they are missing or older than the lockfile. It imports nothing that needs installing.
import { spawnSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { root } from "./sources.js";

const readJson = (path) => JSON.parse(readFileSync(join(root, path), "utf8"));

/** Goes by what is on disk and not by file times, which a checkout or a copy changes. */
function isInstalled() {
  return Object.entries(readJson("package-lock.json").packages).every(([path, wanted]) => {
    if (!path.includes("node_modules/")) return true;
    const manifest = join(path, "package.json");
    if (!existsSync(join(root, manifest))) return Boolean(wanted.optional || wanted.devOptional);
    return wanted.link || readJson(manifest).version.replace(/^v|\+.*/g, "") === wanted.version.replace(/\+.*/, "");
  });
}

const [major, minor] = process.versions.node.split(".").map(Number);
if (major < 20 || (major === 20 && minor < 19)) {
  console.error(`Toolyard needs Node 20.19 or later, and this is ${process.versions.node}.`);
  process.exit(1);
}

if (!isInstalled()) {
  console.error("Installing the dependencies with npm ci.");
  // An outer `npm install --global` or `npm pack --dry-run` hands its flags down through the environment.
  const flags = [
    "--include=dev",
    "--ignore-scripts",
    "--global=false",
    "--location=project",
    "--dry-run=false",
    "--prefix",
    root,
  ];
  const { status } = spawnSync("npm", ["ci", ...flags], { cwd: root, stdio: ["ignore", 2, 2] });
  if (status !== 0) process.exit(status ?? 1);
}
