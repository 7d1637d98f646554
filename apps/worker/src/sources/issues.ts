/** What a zod schema, or any other Standard Schema, finds wrong with a value. */
export interface Issue {
  message: string;
  path?: readonly (PropertyKey | { key: PropertyKey })[];
}

const MAX_ISSUES = 10;

/** One line, as in "items.0.price: expected number; name: required". */
export function describeIssues(issues: readonly Issue[]): string {
  const described = issues.slice(0, MAX_ISSUES).map(({ message, path = [] }) => {
    const place = path.map((step) => String(typeof step === "object" ? step.key : step)).join(".");
    return place ? `${place}: ${message}` : message;
  });
  return described.join("; ");
}
