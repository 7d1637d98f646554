import { type ChildProcess, spawn } from "node:child_process";
import type { Socket } from "node:net";

/**
 * Sends `signal` to a child when this process ends, even by SIGKILL, which no handler of ours would see: a shell waits
 * on a pipe that only this process holds open.
 */
export function tether(child: ChildProcess, signal: "TERM" | "KILL"): void {
  if (child.pid === undefined) return;
  const watcher = spawn("/bin/sh", ["-c", `read _; kill -${signal} ${child.pid}; kill -CONT ${child.pid}`], {
    stdio: ["pipe", "ignore", "ignore"],
    detached: true,
  });
  // Where there is no shell, the child is still stopped on every orderly exit.
  watcher.on("error", () => {});
  watcher.unref();
  (watcher.stdin as Socket | null)?.unref();
  child.once("exit", () => watcher.kill("SIGKILL"));
}
