// The tool loop that a team writes by hand, behind Fastify. Two of the baselines differ only in `runCalls`.
import Fastify from "fastify";
import { request } from "undici";

export const ECHO = {
  name: "echo",
  description: "Answers with its text.",
  parameters: { type: "object", properties: { text: { type: "string" } }, required: ["text"] },
};

export async function serveChats(chat) {
  const app = Fastify();
  app.get("/readyz", () => "");
  app.post("/v1/chat/completions", ({ body }) => chat(body));
  await app.listen({ port: Number(process.env.PORT), host: "127.0.0.1" });
}

export function handWrittenLoop(runCalls) {
  return async ({ model, messages }) => {
    for (;;) {
      const { body } = await request(`${process.env.MODEL_URL}/v1/chat/completions`, {
        method: "POST",
        headers: { "content-type": "application/json" },
        body: JSON.stringify({ model, messages, tools: [{ type: "function", function: ECHO }] }),
      });
      const completion = await body.json();
      const { message } = completion.choices[0];
      if (!message.tool_calls) return completion;
      const results = await runCalls(
        message.tool_calls.map((call) => ({ name: call.function.name, data: JSON.parse(call.function.arguments) })),
      );
      messages.push(
        message,
        ...results.map((content, index) => ({ role: "tool", tool_call_id: message.tool_calls[index].id, content })),
      );
    }
  };
}
