import type { ResponseBody } from "./body.ts";
import { describeNetworkError, EgressError, OutboundError } from "./errors.ts";
import { checkedUrl, type OutboundOptions, type OutboundRequest, type OutboundResponse } from "./request.ts";

type Send = (url: URL, request: OutboundRequest) => Promise<OutboundResponse>;

const BODILESS_STATUSES = new Set([204, 205, 304]);

/** WHATWG `fetch` over `send`. It answers with the global `Response`, which libraries test for with `instanceof`. */
export async function fetchWith(
  send: Send,
  input: string | URL | Request,
  init: RequestInit = {},
  options: OutboundOptions = {},
): Promise<Response> {
  const url = checkedUrl(input instanceof Request ? input.url : input);
  const signal = init.signal ?? (input instanceof Request ? input.signal : undefined);
  const request = new Request(input, { ...init, signal: null });
  const response = await send(url, {
    ...options,
    redirects: options.redirects ?? request.redirect,
    method: request.method,
    headers: Object.fromEntries(request.headers),
    // Held whole, so that a 307 can send it again.
    body: request.body ? new Uint8Array(await request.arrayBuffer()) : undefined,
    signal,
  }).catch((cause: unknown) => {
    if (signal?.aborted) throw signal.reason;
    if (cause instanceof EgressError || cause instanceof OutboundError) throw cause;
    throw new TypeError(`fetch failed: ${describeNetworkError(cause)}`, { cause });
  });
  try {
    return toResponse(response, request.method);
  } catch (cause) {
    response.body.discard();
    throw new TypeError(`fetch failed: the response (status ${response.status}) is not valid HTTP`, { cause });
  }
}

function toResponse(
  { status, statusText, url, redirected, headers, body }: OutboundResponse,
  method: string,
): Response {
  const pairs = Object.entries(headers).flatMap(([name, values = []]) => [values].flat().map((value) => [name, value]));
  const hasBody = method !== "HEAD" && !BODILESS_STATUSES.has(status);
  if (!hasBody) void body.start(1);
  const response = new Response(hasBody ? toStream(body) : null, {
    status,
    statusText: statusText.replace(/[^ -~]/g, ""),
    headers: pairs,
  });
  return Object.defineProperties(response, { url: { value: url.href }, redirected: { value: redirected } });
}

function toStream(body: ResponseBody): ReadableStream<Uint8Array> {
  const chunks = body.chunks();
  return new ReadableStream<Uint8Array>(
    {
      async pull(controller) {
        const next = await chunks.next();
        if (next.done) controller.close();
        else controller.enqueue(next.value);
      },
      cancel: () => body.discard(),
    },
    // Reading ahead lets a short body end, and free its connection, although the caller looks only at the status.
    new ByteLengthQueuingStrategy({ highWaterMark: 64 * 1024 }),
  );
}
