import { readFileSync } from "node:fs";

/** Streams in the shapes that real providers have sent, as wire text by name. In the file each line is one event. */
export const STREAMS = Object.fromEntries(
  readFileSync(new URL("streams.txt", import.meta.url), "utf8")
    .split(/^# /m)
    .slice(1)
    .map((section) => {
      const [name, ...lines] = section.trim().split(/\r?\n/);
      const named = (line) => line.replace(/^data: \{"type":"(\w+)"/, "event: $1\n$&");
      return [name, lines.map((line) => `${named(line)}\n\n`).join("")];
    }),
);

STREAMS["CRLF, comments and no space"] = [
  ": wait\r\n\r\n",
  'data:{"choices":[{"index":0,"delta":{"content":"Troms\u00f8\u2028ok"}}]}\r\n\r\n',
  'data: {"choices":[{"index":0,"delta":{},"finish_reason":"stop"}]}\r\n\r\n',
  "data:[DONE]\r\n\r\n",
].join("");

export const chunk = (delta, finish_reason = undefined) => ({ choices: [{ index: 0, delta, finish_reason }] });
export const callChunk = ({ name, args, ...call }) =>
  chunk({ tool_calls: [{ ...call, function: { name, arguments: args } }] });
export const ending = (reason = "tool_calls") => [chunk({}, reason), "[DONE]"];
