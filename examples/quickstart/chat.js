import OpenAI from "openai";

const url = process.env.TOOLYARD_URL ?? "http://127.0.0.1:8080";
const client = new OpenAI({ baseURL: `${url}/v1`, apiKey: "unused" });
const completion = await client.chat.completions.create(
  { model: "demo", messages: [{ role: "user", content: '/calc {"expression":"1234*5678"}' }] },
  { headers: { "Idempotency-Key": crypto.randomUUID() } }, // a resend then repeats no tool
);
console.log(completion.choices[0].message.content); // calc answered: 7006652
