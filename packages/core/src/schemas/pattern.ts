/** A schema's `pattern` as a RegExp. Servers in Python, Go and Rust write some things in their own syntax. */
export function compilePattern(pattern: string): RegExp {
  const [prefix = "", flags = ""] = /^\(\?([ims]+)\)/.exec(pattern) ?? [];
  const source = pattern.slice(prefix.length).replace(/\\.|\(\?P</gs, (token) => FOREIGN_SYNTAX[token] ?? token);
  try {
    return new RegExp(source, `${flags}u`);
  } catch {
    // Unicode mode refuses needless escapes such as `\_`, which other engines take.
    return new RegExp(source, flags);
  }
}

const FOREIGN_SYNTAX: Record<string, string> = { "(?P<": "(?<", "\\A": "^", "\\Z": "$", "\\z": "$" };
