import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import type { Readiness } from "@toolyard/core/lifecycle";

export interface HealthServerOptions {
  host: string;
  port: number;
  readiness(): Promise<Readiness>;
}

export interface HealthServer {
  url: string;
  close(): void;
}

/** A worker's only port: `/healthz` and `/readyz`. */
export async function startHealthServer({ host, port, readiness }: HealthServerOptions): Promise<HealthServer> {
  async function answer(path: string | undefined): Promise<[status: number, body: unknown]> {
    if (path === "/healthz") return [200, { status: "ok" }];
    if (path !== "/readyz")
      return [404, { error: { message: "A worker serves /healthz and /readyz.", code: "not_found" } }];
    const { ready, body } = await readiness();
    return [ready ? 200 : 503, body];
  }

  const server = createServer(async (request, response) => {
    const [status, body] = await answer(request.url?.split("?")[0]);
    response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
  });
  await once(server.listen(port, host), "listening");
  return {
    url: `http://${host.includes(":") ? `[${host}]` : host}:${(server.address() as AddressInfo).port}`,
    close: () => server.close().closeAllConnections(),
  };
}
