import { startHttpServer } from "./http-server.ts";
import { until } from "./until.ts";

/**
 * A remote tool that answers only when the test lets it, which also counts its runs outside the worker. A call names
 * itself with its `tag`.
 */
export async function startHeldTool() {
  const answers = new Map();
  const server = await startHttpServer((request) => {
    const tag = request.query.get("tag");
    if (request.path === "/now") return `done ${tag}`;
    return new Promise((resolve) => answers.set(tag, resolve));
  });
  const runs = (tag: string) => server.requests.filter((request) => request.query.get("tag") === tag);
  const entry = (path: string, method: string) => ({
    description: "A tool for tests.",
    parameters: { type: "object", properties: { tag: { type: "string" } }, required: ["tag"] },
    url: `${server.url}${path}?tag={{tag}}`,
    method,
    allow_private: true,
  });
  const started = (tag: string) => until(() => answers.has(tag) && runs(tag)[0]);

  return {
    /** For the config's `http_tools`. `hold` waits for `release`; `charge` and `look` answer at once; only `look` is safe. */
    tools: { hold: entry("/held", "POST"), charge: entry("/now", "POST"), look: entry("/now", "GET") },
    runs,
    started,
    async release(tag: string) {
      await started(tag);
      answers.get(tag)(`done ${tag}`);
    },
    close: server.close,
  };
}

/** A call as the scripted model writes it. */
export const call = (name: string, tag: string) => ({ name, arguments: { tag } });
