import { EventEmitter, once } from "node:events";
import { createServer } from "node:http";

/**
 * A scripted OpenAI-compatible server on loopback. `handler(request)` may be async, and answers with:
 *
 * - a string: that text
 * - `{ text, reasoning, calls, finishReason, usage }`: a reply. `text` may be a list of deltas. A call is
 *   `{ name, arguments, id }`, whose `arguments` are a value, or a string to be sent as it is
 * - the same with `hold: promise`: the deltas at once, the end when the promise settles (`hold: true` never ends)
 * - the same with `drop: true`: the deltas, then a broken connection
 * - `{ sse }`: raw events, as wire text or a list of each one's data; `hold` and `drop` apply too
 * - `{ status, body, headers }`: a plain response
 * - nothing, having written to `request.response` itself
 *
 * A request has `body`, `headers`, `url`, `index` (from 0), `round` (assistant messages since the last user message),
 * `prompt` (that user message's text), `results` (the texts of the tool messages since), `toolNames`, and `closed`, a
 * promise of whether the connection closed before the answer was complete.
 */
export async function startModelServer(handler = () => "ok") {
  const arrivals = new EventEmitter().setMaxListeners(0);
  const server = createServer({ keepAliveTimeout: 60_000 }, async (incoming, response) => {
    try {
      const request = await readRequest(incoming, response);
      request.index = model.requests.push(request) - 1;
      request.closed.then((early) => early && model.closedEarly.push(request));
      arrivals.emit("request");
      const answer = await model.handler(request);
      if (answer !== undefined) await send(typeof answer === "string" ? { text: answer } : answer, request);
    } catch (error) {
      if (response.headersSent) response.destroy();
      else sendPlain({ status: 400, body: { error: { message: `The test's handler threw: ${error}` } } }, response);
    }
  });
  server.on("connection", () => model.connections++);
  await once(server.listen({ port: 0, host: "127.0.0.1", backlog: 8192 }), "listening");
  const url = `http://127.0.0.1:${server.address().port}/v1`;

  const model = {
    /** The provider's `base_url`. */
    url,
    /** An entry for the config's `providers`. */
    provider: { type: "openai", base_url: url },
    /** May be replaced at any time. */
    handler,
    requests: [],
    /** The requests whose connection closed before their answer was complete. */
    closedEarly: [],
    connections: 0,
    /** Forgets the requests so far, and takes a new handler. */
    script(next) {
      Object.assign(model, { handler: next, requests: [], closedEarly: [] });
    },
    /** The first request, past or to come, that `matches`. */
    async waitForRequest(matches = () => true, timeoutMs = 20_000) {
      const signal = AbortSignal.timeout(timeoutMs);
      while (!model.requests.some(matches)) await once(arrivals, "request", { signal });
      return model.requests.find(matches);
    },
    async close() {
      const closed = once(server.close(), "close");
      server.closeAllConnections();
      await closed;
    },
  };
  return model;
}

/** A handler that gives the nth answer in a chat's nth round, and the last one from then on. Each may be a handler. */
export function byRound(...answers) {
  return (request) => {
    const answer = answers[Math.min(request.round, answers.length - 1)];
    return typeof answer === "function" ? answer(request) : answer;
  };
}

/** Wire text for a list of events. Those with a `type` are named after it, as Anthropic's are. */
export function sseText(events) {
  const frame = (data) => `data: ${typeof data === "string" ? data : JSON.stringify(data)}\n\n`;
  return events.map((data) => (data.type ? `event: ${data.type}\n` : "") + frame(data)).join("");
}

async function readRequest(incoming, response) {
  const closed = new Promise((resolve) => response.once("close", () => resolve(!response.writableEnded)));
  const body = JSON.parse(Buffer.concat(await incoming.toArray()).toString() || "{}");
  const messages = body.messages ?? [];
  const asked = messages.findLastIndex((message) => message.role === "user");
  const turn = messages.slice(asked + 1);
  return {
    body,
    headers: incoming.headers,
    url: incoming.url,
    round: turn.filter((message) => message.role === "assistant").length,
    prompt: textOf(messages[asked]?.content),
    results: turn.filter((message) => message.role === "tool").map((message) => textOf(message.content)),
    toolNames: (body.tools ?? []).map((tool) => tool.function?.name ?? tool.name),
    response,
    closed,
  };
}

function textOf(content) {
  return Array.isArray(content) ? content.map((part) => part.text ?? "").join("") : (content ?? "");
}

async function send(answer, request) {
  const { response } = request;
  if (answer.status) return sendPlain(answer, response);
  const raw = typeof answer.sse === "string" ? answer.sse : answer.sse && sseText(answer.sse);
  const [start, end] = raw === undefined ? replyEvents(answer, request).map(sseText) : [raw, ""];
  response.writeHead(200, { "content-type": "text/event-stream" });
  if (!answer.hold && !answer.drop) return response.end(start + end);
  response.flushHeaders();
  await new Promise((resolve) => response.write(start, resolve));
  if (answer.hold) await (answer.hold === true ? request.closed : answer.hold);
  if (answer.drop) response.destroy();
  else response.end(end);
}

function sendPlain({ status, headers, body = { error: { message: `Scripted status ${status}` } } }, response) {
  response.writeHead(status, { "content-type": "application/json", ...headers });
  response.end(typeof body === "string" ? body : JSON.stringify(body));
}

function replyEvents({ text = [], reasoning = [], calls = [], finishReason, usage }, { body, index: requestIndex }) {
  const head = { id: `chatcmpl-${requestIndex}`, object: "chat.completion.chunk", created: 1, model: body.model };
  const chunk = (delta, finish_reason = null) => ({ ...head, choices: [{ index: 0, delta, finish_reason }] });
  const callChunk = ({ name, arguments: args = {}, id }, index) => {
    const call = { name, arguments: typeof args === "string" ? args : JSON.stringify(args) };
    return chunk({ tool_calls: [{ index, id: id ?? `m${requestIndex}c${index}`, type: "function", function: call }] });
  };
  return [
    [
      chunk({ role: "assistant", content: "" }),
      ...[reasoning].flat().map((reasoning_content) => chunk({ reasoning_content })),
      ...[text].flat().map((content) => chunk({ content })),
      ...calls.map(callChunk),
    ],
    [
      chunk({}, finishReason ?? (calls.length > 0 ? "tool_calls" : "stop")),
      { ...head, choices: [], usage: usage ?? { prompt_tokens: 10, completion_tokens: 5, total_tokens: 15 } },
      "[DONE]",
    ],
  ];
}
