/** `note` is what could not be checked, or is worth knowing. Only a `problem` makes the whole unsound. */
export interface Finding {
  check: "config" | "redis" | "provider" | "pool" | "source";
  /** What it is about, such as a provider's name. */
  subject: string;
  status: "ok" | "note" | "problem";
  message: string;
  mend?: string;
}

export interface Verdicts {
  ok(message: string): Finding;
  note(message: string, mend: string): Finding;
  problem(message: string, mend: string): Finding;
}

export function about(check: Finding["check"], subject: string): Verdicts {
  return {
    ok: (message) => ({ check, subject, status: "ok", message }),
    note: (message, mend) => ({ check, subject, status: "note", message, mend }),
    problem: (message, mend) => ({ check, subject, status: "problem", message, mend }),
  };
}

export const counted = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? "" : "s"}`;
