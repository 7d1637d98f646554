import { createContext } from "preact";
import { useContext } from "preact/hooks";

/** What `/v1/me` answers. */
export interface Session {
  tenant: string;
  role: "admin" | "viewer" | "tenant";
  keyless: boolean;
}

export const SessionContext = createContext<Session>({ tenant: "", role: "viewer", keyless: false });

export const useSession = (): Session => useContext(SessionContext);
