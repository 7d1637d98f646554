// A fleet of one API and one worker that several tenants share. A tenant's key is its name.
import { drive, post } from "./load.ts";
import { Rig, server } from "./rig.ts";

export const SLOTS = 8;
const HOUR_MS = 3_600_000;

export const tenantNames = (count: number) => Array.from({ length: count }, (_, n) => `tenant${n}`);

/** `tenants` has the settings of each one's key. */
export function withTenants({ tenants, limits = {}, ...sections }, measure) {
  return Rig.use(async (rig) => {
    const config = {
      providers: { demo: { type: "demo" } },
      modules: [server("busy-tools")],
      keys: Object.entries({ admin: { role: "admin" }, ...tenants }).map(([name, rest]) => ({
        name,
        key: name,
        ...rest,
      })),
      worker: { concurrency: SLOTS },
      limits: { call_timeout_ms: HOUR_MS, max_active: 1e6, ...limits },
      ...sections,
    };
    await rig.toolyard("worker", config);
    const { url } = await rig.toolyard("api", config);
    const send = async (tenant: string, path: string, body = {}) => {
      const response = await post(url + path, body, tenant);
      const answer = await response.body.json();
      if (response.statusCode < 300 || answer.error.code === "overloaded") return answer;
      throw new Error(`${path} answered ${response.statusCode}: ${answer.error.message}`);
    };
    const call = (tenant: string, name: string, ms: number, fields = {}) =>
      send(tenant, "/v1/calls", { name, arguments: { ms }, ...fields });
    const get = async (path: string) =>
      (await fetch(url + path, { headers: { authorization: "Bearer admin" } })).json();
    return measure({ rig, url, send, call, get });
  });
}

/** Runs `task` on each item, a few at a time. */
export async function each(items, task, inFlight = 32) {
  const results = [];
  let next = 0;
  const run = async () => {
    const position = next++;
    results[position] = await task(items[position]);
  };
  await drive(run, { inFlight, count: items.length });
  return results;
}
