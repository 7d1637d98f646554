import type { VNode } from "preact";
import { useEffect } from "preact/hooks";
import { refusals } from "./api.ts";
import { Empty } from "./components/layout.tsx";
import { storedKey } from "./key.ts";
import { refresh, useLive } from "./live.ts";
import { SignIn } from "./pages/sign-in.tsx";
import { type Session, SessionContext } from "./session.ts";
import { Shell } from "./shell.tsx";

export function App(): VNode | null {
  const { data: session, error } = useLive<Session>("v1/me", { isFinal: () => true });
  // A key can be taken out of the config while the page is open.
  useEffect(() => (session ? refusals.subscribe(refresh) : undefined), [session]);

  if (session) {
    return (
      <SessionContext.Provider value={session}>
        <Shell />
      </SessionContext.Provider>
    );
  }
  if (error?.status === 401) return <SignIn stale={storedKey.get() !== null} />;
  if (!error) return null;
  return (
    <main class="gate">
      <Empty icon="alert" title="The dashboard cannot start">
        {error.message} It keeps trying.
      </Empty>
    </main>
  );
}
