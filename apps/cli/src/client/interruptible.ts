import { stopRequested } from "../signals.ts";

/** Runs a request that Ctrl-C hangs up on, which is how the API is told to cancel its work. */
export async function interruptible(request: (signal: AbortSignal) => Promise<void>): Promise<void> {
  const hangUp = new AbortController();
  void stopRequested().then((signal) => hangUp.abort(signal));
  try {
    await request(hangUp.signal);
  } catch (error) {
    if (!hangUp.signal.aborted) throw error;
    console.error("Cancelled.");
    process.exitCode = hangUp.signal.reason === "SIGINT" ? 130 : 143;
  }
}
