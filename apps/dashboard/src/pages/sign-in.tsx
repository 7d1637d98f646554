import type { VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { type ApiError, request } from "../api.ts";
import { Brand } from "../components/layout.tsx";
import { storedKey } from "../key.ts";

const UNKNOWN = "That key is not known.";

/** `stale`: a key was given earlier, and has since been refused. */
export function SignIn({ stale }: { stale: boolean }): VNode {
  const field = useRef<HTMLInputElement>(null);
  const [problem, setProblem] = useState(stale ? "Your key is no longer known." : "");
  useEffect(() => field.current?.focus(), []);

  async function submit(event: SubmitEvent): Promise<void> {
    event.preventDefault();
    const key = field.current?.value.trim() ?? "";
    // No header can carry other characters, and the attempt would look like an outage.
    if (!/^[!-~¡-ÿ]+$/.test(key)) return setProblem(UNKNOWN);
    try {
      await request("v1/me", { key });
      storedKey.set(key);
      location.reload();
    } catch (error) {
      const { status, message } = error as ApiError;
      setProblem(status === 401 ? UNKNOWN : message);
    }
  }

  return (
    <main class="gate">
      <form class="card form" onSubmit={submit}>
        <Brand />
        <div>
          <h1>Sign in</h1>
          <p class="muted">Use a key from the config. It is kept in this tab until you close it.</p>
        </div>
        <label>
          API key
          <input ref={field} type="password" autocomplete="current-password" required aria-invalid={problem !== ""} />
        </label>
        {problem && (
          <p class="problem" role="alert">
            {problem}
          </p>
        )}
        <button type="submit" class="primary">
          Continue
        </button>
      </form>
    </main>
  );
}
