// The benchmark's model: it answers at once, streamed or not. Its prompt says what to do:
//   "ID"             four echo calls, then their results joined
//   "rounds N"       one echo call in each of N rounds
//   "hold"           one piece of text, and the rest when /release is asked for
import { createServer } from "node:http";

const usage = { prompt_tokens: 20, completion_tokens: 10, total_tokens: 30 };
const head = { id: "chatcmpl-bench", created: 1, model: "bench" };
const held = [];

const echo = (id, text) => ({ id, type: "function", function: { name: "echo", arguments: JSON.stringify({ text }) } });
const frame = (delta, finish_reason = null) =>
  `data: ${JSON.stringify({ ...head, object: "chat.completion.chunk", choices: [{ index: 0, delta, finish_reason }] })}\n\n`;
const ending = (reason) =>
  `${frame({}, reason)}data: ${JSON.stringify({ ...head, choices: [], usage })}\n\ndata: [DONE]\n\n`;

function replyTo([first, ...rest]) {
  const prompt = typeof first.content === "string" ? first.content : first.content[0].text;
  const results = rest.filter(({ role }) => role === "tool").map(({ content }) => content);
  if (prompt.startsWith("rounds ")) {
    const round = String(results.length).padStart(3, "0");
    return results.length < Number(prompt.slice(7)) ? { tool_calls: [echo(`c${round}`, round)] } : { content: "done" };
  }
  if (results.length > 0) return { content: results.join(",") };
  return { tool_calls: [0, 1, 2, 3].map((position) => echo(`c${position}`, `${prompt}.${position}`)) };
}

function answer({ messages, stream }, response) {
  if (messages[0].content === "hold") {
    response
      .writeHead(200, { "content-type": "text/event-stream" })
      .write(frame({ role: "assistant", content: "first" }));
    held.push(response);
    return;
  }
  const { content = null, tool_calls } = replyTo(messages);
  const finish_reason = tool_calls ? "tool_calls" : "stop";
  if (stream) {
    const delta = { role: "assistant", content, tool_calls: tool_calls?.map((call, index) => ({ index, ...call })) };
    response.writeHead(200, { "content-type": "text/event-stream" }).end(frame(delta) + ending(finish_reason));
    return;
  }
  const choices = [{ index: 0, message: { role: "assistant", content, tool_calls }, finish_reason }];
  response.writeHead(200, { "content-type": "application/json" });
  response.end(JSON.stringify({ ...head, object: "chat.completion", choices, usage }));
}

createServer({ keepAliveTimeout: 120_000, requestTimeout: 0 }, (request, response) => {
  if (request.url === "/readyz") return response.end();
  if (request.url === "/release") {
    for (const waiting of held.splice(0)) waiting.end(frame({ content: " last" }) + ending("stop"));
    return response.end();
  }
  const chunks = [];
  request
    .on("data", (chunk) => chunks.push(chunk))
    .on("end", () => answer(JSON.parse(Buffer.concat(chunks)), response));
}).listen({ port: Number(process.env.PORT), host: "127.0.0.1", backlog: 8192 });
