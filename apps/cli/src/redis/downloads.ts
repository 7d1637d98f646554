import { mkdir, readdir, rm, symlink } from "node:fs/promises";
import { join } from "node:path";
import { findOnPath, run } from "./program.ts";

/** One way to get a server, without root, into a folder that does not exist yet. */
export interface Download {
  description: string;
  into(folder: string): Promise<void>;
}

const LIMITS = { timeout: 300_000, maxBuffer: 16 * 1024 * 1024 };
const DEBIAN_PACKAGES = ["redis-tools", "libjemalloc2", "liblzf1", "libatomic1"];

/** The downloads that this machine has the programs for, the preferred one first. */
export function possibleDownloads(): Download[] {
  const downloads: Download[] = [];
  const conda = ["micromamba", "conda"].find(findOnPath);
  if (conda) {
    downloads.push({
      description: `valkey-server from conda-forge, with ${conda}`,
      into: (folder) => fromConda(conda, folder),
    });
  }
  if (findOnPath("apt-get") && findOnPath("dpkg")) {
    downloads.push({ description: "Redis from the system's packages, with apt-get download", into: fromDebian });
  }
  return downloads;
}

async function fromConda(conda: string, folder: string): Promise<void> {
  await run(
    conda,
    [
      "create",
      "--yes",
      "--quiet",
      "--prefix",
      folder,
      "--override-channels",
      "--channel",
      "conda-forge",
      "valkey-server",
    ],
    LIMITS,
  );
}

async function fromDebian(folder: string): Promise<void> {
  const work = join(folder, "apt");
  await mkdir(join(work, "lists/partial"), { recursive: true });
  const ownState = ["-qq", "-o", `Dir::State::Lists=${join(work, "lists")}`, "-o", `Dir::Cache=${work}`];
  // One broken source fails the update although the others were read, so only the download decides.
  await run("apt-get", [...ownState, "update"], LIMITS).catch(() => {});
  await run("apt-get", [...ownState, "download", ...DEBIAN_PACKAGES], { ...LIMITS, cwd: work });
  for (const file of await readdir(work)) {
    if (file.endsWith(".deb")) await run("dpkg", ["-x", join(work, file), folder], LIMITS);
  }
  // Debian ships one program, which is the server when it is called by that name.
  await symlink("redis-check-rdb", join(folder, "usr/bin/redis-server"));
  await rm(work, { recursive: true });
}
