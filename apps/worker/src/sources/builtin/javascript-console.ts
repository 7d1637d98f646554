/**
 * Runs inside the sandbox, before the script. It is a function that takes the host's `print`, installs `console` and
 * answers with the function that turns a value into text: a string is itself, and most else is JSON.
 */
export const CONSOLE_SOURCE = `(print) => {
  const { stringify } = JSON;
  const describe = (error) => {
    const line = /script\\.js:(\\d+)/.exec(error.stack ?? "")?.[1];
    return error.name + ": " + error.message + (line ? " (line " + line + ")" : "");
  };
  const show = (root) => {
    if (root instanceof Error) return describe(root);
    if (typeof root !== "object" || root instanceof RegExp) return String(root);
    const ancestors = [];
    return String(stringify(root, function (key, value) {
      if (typeof value === "bigint" || value instanceof RegExp) return String(value);
      if (typeof value === "number" && !Number.isFinite(value)) return String(value);
      if (typeof value !== "object" || value === null) return value;
      if (value instanceof Error) return describe(value);
      while (ancestors.length > 0 && ancestors.at(-1).shown !== this) ancestors.pop();
      if (ancestors.some((ancestor) => ancestor.value === value)) return "[Circular]";
      const isList = value instanceof Set || value instanceof Map || (ArrayBuffer.isView(value) && "length" in value);
      const shown = isList ? [...value] : value;
      ancestors.push({ value, shown });
      return shown;
    }));
  };
  const log = (...values) => void print(values.map(show).join(" "));
  globalThis.console = { log, info: log, warn: log, error: log, debug: log, dir: log, table: log };
  return show;
}`;
