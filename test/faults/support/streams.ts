import { createParser } from "eventsource-parser";

export interface ChatStream {
  /** These fill as the stream goes. */
  id?: string;
  status?: number;
  text: string;
  comments: string[];
  error?: { code: string; message: string; generation_id?: string };
  /** `done` after `[DONE]`, `error` after an error body or frame, and `cut` with neither. */
  ended: Promise<"done" | "error" | "cut">;
}

export interface StreamOptions {
  idempotencyKey?: string;
  signal?: AbortSignal;
}

export const chatBody = (prompt: string) => ({ model: "scripted/m", messages: [{ role: "user", content: prompt }] });

/** Sends a streamed chat, and reads it in the background. */
export function streamChat(url: string, prompt: string, { idempotencyKey, signal }: StreamOptions = {}): ChatStream {
  let done = false;
  const parser = createParser({
    onComment: (comment) => stream.comments.push(comment),
    onEvent({ data }) {
      done ||= data === "[DONE]";
      if (done) return;
      const { error, choices } = JSON.parse(data);
      stream.error ??= error;
      stream.text += choices?.[0]?.delta.content ?? "";
    },
  });

  async function read() {
    const response = await fetch(`${url}/v1/chat/completions`, {
      method: "POST",
      headers: { "content-type": "application/json", ...(idempotencyKey && { "idempotency-key": idempotencyKey }) },
      body: JSON.stringify({ ...chatBody(prompt), stream: true }),
      signal: signal ?? AbortSignal.timeout(120_000),
    });
    stream.status = response.status;
    stream.id = response.headers.get("x-generation-id") ?? undefined;
    if (!response.ok) stream.error = (await response.json()).error;
    else for await (const text of response.body?.pipeThrough(new TextDecoderStream()) ?? []) parser.feed(text);
  }

  const outcome = () => (stream.error ? "error" : done ? "done" : "cut");
  const stream: ChatStream = { text: "", comments: [], ended: read().then(outcome, outcome) };
  return stream;
}

/** A generation's whole event log, once it has ended. */
export async function readEvents(url: string, id: string) {
  const events = [];
  const parser = createParser({ onEvent: ({ event, data }) => events.push({ event, ...JSON.parse(data) }) });
  const response = await fetch(`${url}/v1/generations/${id}/events`, { signal: AbortSignal.timeout(60_000) });
  parser.feed(await response.text());
  return events;
}
