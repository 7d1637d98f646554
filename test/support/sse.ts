import { createParser } from "eventsource-parser";

/** The events and comments of a response, as they arrive. `data` is parsed, but for `[DONE]`. */
export async function* readFrames(response: Response) {
  const frames = [];
  const parser = createParser({
    onEvent: ({ id, event, data }) => frames.push({ id, event, data: data === "[DONE]" ? data : JSON.parse(data) }),
    onComment: (comment) => frames.push({ comment }),
  });
  for await (const text of response.body.pipeThrough(new TextDecoderStream())) {
    parser.feed(text);
    yield* frames.splice(0);
  }
}

/** Reads frames up to the first that passes `isLast`, or to the end. It leaves the stream open for more. */
export async function takeFrames(frames: ReturnType<typeof readFrames>, isLast = (_frame) => false) {
  const taken = [];
  for (let next = await frames.next(); !next.done; next = await frames.next()) {
    taken.push(next.value);
    if (isLast(next.value)) break;
  }
  return taken;
}

/** Sends a streamed chat. */
export async function streamChat(url: string, body, { headers = {}, signal = undefined } = {}) {
  const response = await fetch(`${url}/v1/chat/completions`, {
    method: "POST",
    headers: { "content-type": "application/json", ...headers },
    body: JSON.stringify({ stream: true, ...body }),
    signal,
  });
  return { response, id: response.headers.get("x-generation-id"), frames: readFrames(response) };
}

export const deltasOf = (frames) => frames.flatMap(({ data }) => data?.choices?.map((choice) => choice.delta) ?? []);
export const textOfFrames = (frames) =>
  deltasOf(frames)
    .map((delta) => delta.content ?? "")
    .join("");
