/** npm and other launchers pass on a Ctrl-C that the terminal has already sent to the whole group. */
const ECHO_MS = 250;

export type StopSignal = "SIGINT" | "SIGTERM";

/** Resolves at the first request to stop. A later Ctrl-C exits at once, after `beforeForcedExit`. */
export function stopRequested(beforeForcedExit?: () => void): Promise<StopSignal> {
  let firstAt: number | undefined;
  return new Promise((resolve) => {
    for (const signal of ["SIGINT", "SIGTERM"] as const) {
      process.on(signal, () => {
        firstAt ??= performance.now();
        resolve(signal);
        if (signal !== "SIGINT" || performance.now() - firstAt < ECHO_MS) return;
        beforeForcedExit?.();
        process.exit(130);
      });
    }
  });
}
