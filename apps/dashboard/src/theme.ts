import { Observable } from "./observable.ts";

const NAME = "toolyard.theme";

type Theme = "light" | "dark";

export const theme = new Observable<Theme>("light");

const system = (): MediaQueryList => matchMedia("(prefers-color-scheme: dark)");
const systemTheme = (): Theme => (system().matches ? "dark" : "light");

function apply(): void {
  const chosen = localStorage.getItem(NAME);
  const current = chosen === "light" || chosen === "dark" ? chosen : systemTheme();
  document.documentElement.dataset.theme = current;
  theme.set(current);
}

export function followTheme(): void {
  system().addEventListener("change", apply);
  apply();
}

/** Going back to the system's theme follows the system again. */
export function toggleTheme(): void {
  const next = theme.value === "dark" ? "light" : "dark";
  if (next === systemTheme()) localStorage.removeItem(NAME);
  else localStorage.setItem(NAME, next);
  apply();
}
