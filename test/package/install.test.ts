import { execFile } from "node:child_process";
import { cpSync, existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { afterAll, beforeAll, expect, it, vi } from "vitest";
import { root } from "../../scripts/sources.js";
import { TestProcess } from "../support/process.ts";

const INSTALL_LIMIT_MS = 600_000;
vi.setConfig({ testTimeout: INSTALL_LIMIT_MS, hookTimeout: INSTALL_LIMIT_MS });

const work = mkdtempSync(join(tmpdir(), "toolyard-package-"));
const repository = join(work, "repository");
const clone = join(work, "clone");
// What npm sets for this script would lead the inner npm back to this checkout.
const outerNpm = Object.keys(process.env).filter((name) => /^npm_(package|lifecycle|config_local_prefix)/.test(name));
const env = { ...Object.fromEntries(outerNpm.map((name) => [name, undefined])), npm_config_prefer_offline: "true" };

async function run(cwd, command, ...args) {
  return (await promisify(execFile)(command, args, { cwd, env: { ...process.env, ...env } })).stdout;
}

/** A repository of the working tree as it is, committed or not. */
beforeAll(async () => {
  const files = (await run(root, "git", "ls-files", "-z", "--cached", "--others", "--exclude-standard")).split("\0");
  for (const file of files.filter((name) => name && existsSync(join(root, name))))
    cpSync(join(root, file), join(repository, file));
  await run(repository, "git", "init", "--quiet");
  await run(repository, "git", "add", ".");
  const settings = ["user.name=test", "user.email=test@example.com", "commit.gpgsign=false"].flatMap((each) => [
    "-c",
    each,
  ]);
  await run(repository, "git", ...settings, "commit", "--quiet", "-m", "test");
  await run(work, "git", "clone", "--quiet", repository, clone);
});
afterAll(() => rmSync(work, { recursive: true }));

async function expectFirstChat(cwd, devCommand, toolyard) {
  const dev = new TestProcess("dev", [...devCommand, "--port", "0"], { cwd, env });
  try {
    const { url } = await dev.waitForLog("api listening", { timeoutMs: INSTALL_LIMIT_MS });
    await dev.waitForLog("Try this");
    const text = '/calc {"expression":"1234*5678"}\n/run_javascript {"code":"111*111"}';
    expect(await run(cwd, toolyard, "chat", text, "--url", url)).toMatch(/7006652.*12321/s);
    expect(await dev.stop()).toEqual({ code: 0, signal: null });
  } finally {
    await dev.destroy();
  }
}

async function projectWith(name, dependency) {
  const project = join(work, name);
  mkdirSync(project);
  writeFileSync(join(project, "package.json"), '{ "type": "module" }');
  await run(project, "npm", "install", dependency);
  return { project, toolyard: join(project, "node_modules/.bin/toolyard") };
}

it("keeps registry addresses out of the lockfile", () => {
  expect(readFileSync(join(root, "package-lock.json"), "utf8")).not.toMatch(/"resolved": "\w+:/);
});

it("comes up with npm start in a fresh clone, and leaves the clone unchanged", async () => {
  await expectFirstChat(clone, ["npm", "start", "--"], join(clone, "bin/toolyard.js"));
  expect(await run(clone, "git", "status", "--porcelain")).toBe("");
});

it("installs from a tarball, with the types of a module", async () => {
  const tarball = (await run(clone, "npm", "pack", "--silent", "--pack-destination", work)).trim();
  const { project, toolyard } = await projectWith("from-tarball", join(work, tarball));
  await expectFirstChat(project, [toolyard, "dev"], toolyard);

  writeFileSync(
    join(project, "tools.ts"),
    `import type { Yard } from "toolyard";
    export default (yard: Yard) => {
      yard.tool({ name: "who" }, (_args, ctx) => ctx.tenant.toUpperCase());
      // @ts-expect-error
      yard.tool({ name: "bad", replay: "sometimes" }, () => "");
    };`,
  );
  const compilerOptions = { strict: true, noEmit: true, module: "nodenext" };
  writeFileSync(join(project, "tsconfig.json"), JSON.stringify({ compilerOptions }));
  expect(await run(project, join(root, "node_modules/.bin/tsc"))).toBe("");
});

it("installs from a git URL", async () => {
  const { project, toolyard } = await projectWith("from-git", `git+${pathToFileURL(repository)}`);
  await expectFirstChat(project, [toolyard, "dev"], toolyard);
});
