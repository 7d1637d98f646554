import { randomBytes } from "node:crypto";
import sharp from "sharp";
import { afterAll, describe, expect, test } from "vitest";
import { picture } from "../support/artifacts.ts";
import { CHAT, DOORS, finished, send } from "../support/doors.ts";
import { startHttpServer } from "../support/http-server.ts";
import { startMcpServer, toolNamed } from "../support/mcp-server.ts";
import { pageSaying, pdfOf } from "../support/pdf.ts";
import { inTurn, refusal, user, useScene } from "./scene.ts";

const png = (await picture(8, 8).png().toBuffer()).toString("base64");
const pdf = pdfOf([pageSaying("A report")]).toString("base64");
const image = (data = png, mimeType = "image/png") => ({ type: "image", data, mimeType });
const report = { type: "resource", resource: { uri: "file:///report.pdf", mimeType: "application/pdf", blob: pdf } };

/** What the browser's tools answer with next. */
let answer;
const browser = await startMcpServer({ tools: [toolNamed("shot"), toolNamed("quiet")], onCall: () => answer() });
const camera = await startHttpServer((_, response) =>
  response.writeHead(200, { "content-type": "image/png" }).end(Buffer.from(png, "base64")),
);
const photo = { description: "Takes a photo.", url: camera.url, method: "GET", allow_private: true };
afterAll(() => Promise.all([browser.close(), camera.close()]));

const scene = useScene(() => ({
  config: {
    mcp_servers: { browser: browser.entry },
    http_tools: { photo, shown_photo: photo },
    tools: { "*quiet": { show_media: false }, shown_photo: { show_media: true } },
    models: { pair: { routes: ["chat/blind", "chat/sighted"] } },
    keys: ["shop", "other"].map((name) => ({ name, key: name })),
  },
}));
const SHOT = ["browser_shot"];

async function chat(model, content, { replies = [SHOT], refuses, key = "shop", isError } = {}) {
  const listed = async () => (await scene.fleet.request("GET", "/v1/tools", { key })).body.data;
  await scene.fleet.until(async () => (await listed()).some(({ name }) => name === "browser_shot"));
  answer = () => ({ content: typeof content === "function" ? content() : content, isError });
  scene.model.script(inTurn(replies, refuses));
  return scene.fleet.chat("Look.", { model, key });
}

const mediaIn = (body) => JSON.stringify(body).match(/(?<=base64,|"data":")[^"]+/g) ?? [];
const counts = () => scene.bodies().map((body) => mediaIn(body).length);
const LINKS = expect.stringMatching(/^!\[.*\]\(\/v1\/artifacts\/\w{64}\.png\)\n\[report\.pdf\]\(.*\.pdf\)$/);

describe("a screenshot tool's image, and a PDF, reach the model beside their links", () => {
  test("by Chat Completions, in a user message after the results", async () => {
    const { body } = await chat("chat/m", [image(), report]);
    expect(scene.bodies()[1].messages.slice(2)).toEqual([
      { role: "tool", tool_call_id: expect.any(String), content: LINKS },
      user([
        { type: "text", text: expect.stringMatching(/not from the user: \/v1\/artifacts\/\w+\.png/) },
        { type: "image_url", image_url: { url: `data:image/png;base64,${png}` } },
        { type: "text", text: expect.stringContaining(".pdf") },
        { type: "file", file: { file_data: `data:application/pdf;base64,${pdf}`, filename: "report.pdf" } },
      ]),
    ]);
    const record = await scene.fleet.request("GET", `/v1/generations/${body.id}`, { key: "shop" });
    expect(mediaIn([body, record.body])).toEqual([]);
  });

  test("by Responses, in the call's output", async () => {
    await chat("responses/m", [image(), report]);
    expect(scene.bodies()[1].input.at(-1).output).toEqual([
      { type: "input_text", text: LINKS },
      { type: "input_image", detail: "auto", image_url: `data:image/png;base64,${png}` },
      { type: "input_file", filename: "report.pdf", file_data: `data:application/pdf;base64,${pdf}` },
    ]);
  });

  test("by Messages, in the result, or after one that is an error", async () => {
    await chat("messages/m", [image(), report]);
    expect(scene.bodies()[1].messages[2].content[0].content).toEqual([
      { type: "text", text: LINKS },
      { type: "image", source: { type: "base64", media_type: "image/png", data: png } },
      { type: "document", title: "report.pdf", source: { type: "base64", media_type: "application/pdf", data: pdf } },
    ]);
    await chat("messages/m", [image()], { isError: true });
    expect(scene.bodies()[1].messages[2].content).toMatchObject([
      { type: "tool_result", is_error: true, content: [{ type: "text" }] },
      { type: "text" },
      { type: "image" },
    ]);
  });

  test("but not with show_media off", async () => {
    await chat("chat/m", [image(), report], { replies: [["browser_quiet"]] });
    expect(scene.bodies()[1].messages.slice(2)).toMatchObject([{ role: "tool", content: LINKS }]);
  });
});

test("an HTTP tool's image reaches the model only with show_media on", async () => {
  await chat("chat/m", [], { replies: [["photo"], ["shown_photo"]] });
  expect(scene.bodies().map(mediaIn)).toEqual([[], [], [png]]);
});

describe("a route that refuses them gets the links alone", () => {
  const whenSent = (pattern, answer) => (request) => pattern.test(JSON.stringify(request.body)) && answer;

  test.each([
    [400, "Invalid content type. image_url is only supported by certain models."],
    [400, "this model does not support image input (ref: b8bd)"],
    [404, "No endpoints found that support image input"],
    [500, "image input is not supported - hint: you may need to provide the mmproj"],
  ])("from then on, where it takes no images: %i %s", async (status, message) => {
    const refuses = whenSent(/image_url/, refusal(status, { message }));
    const model = `chat/${randomBytes(4).toString("hex")}`;
    expect((await chat(model, [image(), report], { refuses })).text).toBe("Done.");
    expect(scene.bodies().map(mediaIn)).toEqual([[], [png, pdf], [pdf]]);
    await chat(model, [image()], { refuses });
    expect(counts()).toEqual([0, 0]);
  });

  test("a model that takes no files still sees images", async () => {
    const refuses = whenSent(/file_data/, refusal(400, { message: "Unknown part type: file" }));
    await chat("chat/no-files", [image(), report], { refuses });
    expect(mediaIn(scene.bodies().at(-1))).toEqual([png]);
  });

  test("in any other words, only those media, and only for that chat", async () => {
    const results = [[report], [image()]];
    const refuses = whenSent(/document/, refusal(400, { message: "The PDF specified is password protected." }));
    await chat("messages/m", () => results.shift(), { replies: [SHOT, SHOT], refuses });
    expect(scene.bodies().map(mediaIn)).toEqual([[], [pdf], [], [png]]);
    await chat("messages/m", [report]);
    expect(counts()).toEqual([0, 1]);
  });

  test("where it takes only a few, it sees the newest", async () => {
    const refuses = ({ body }) => mediaIn(body).length > 2 && refusal(400, { message: "Too many images provided." });
    await chat("chat/few", [image()], { replies: Array(4).fill(SHOT), refuses });
    expect(counts()).toEqual([0, 1, 2, 3, 1, 2]);
  });

  test("where they have too many bytes, they go before any text does", async () => {
    const words = { type: "text", text: "word ".repeat(1000) };
    const refuses = ({ body }) => mediaIn(body).length > 1 && { status: 413, body: "Request Entity Too Large" };
    await chat("chat/narrow", [words, image()], { replies: [SHOT, SHOT], refuses });
    expect(counts()).toEqual([0, 1, 2, 1]);
    expect(JSON.stringify(scene.bodies().at(-1)).split(words.text)).toHaveLength(3);
  });

  test("and the next route is judged on its own", async () => {
    const refuses = ({ body }) => {
      if (body.model !== "blind" || body.messages.length === 1) return undefined;
      return mediaIn(body).length > 0 ? refusal(400, { message: "content must be a string" }) : { status: 503 };
    };
    await chat("pair", [image()], { refuses });
    expect(scene.bodies().map(({ model }) => model)).toEqual(["blind", "blind", "blind", "sighted"]);
    expect(counts()).toEqual([0, 1, 0, 1]);
  });
});

describe("limits", () => {
  test("an image is typed by its bytes and shrunk, and a damaged one or an SVG is its link", async () => {
    const noise = sharp(randomBytes(1600 * 1000 * 3), { raw: { width: 1600, height: 1000, channels: 3 } });
    const large = (await noise.png({ compressionLevel: 0 }).toBuffer()).toString("base64");
    const svg = image(btoa("<svg xmlns='http://www.w3.org/2000/svg'/>"));
    await chat("messages/m", [image(png, "image/jpeg"), image(large), image(png.slice(0, 24)), svg]);
    const [, small, shrunk, ...others] = scene.bodies()[1].messages[2].content[0].content;
    expect([small.source.media_type, shrunk.source.media_type, others]).toEqual(["image/png", "image/jpeg", []]);
    expect(await sharp(Buffer.from(shrunk.source.data, "base64")).metadata()).toMatchObject({ width: 1536 });
    expect(shrunk.source.data.length).toBeLessThan(5e6);
  });

  test("past 20 media the older half goes at once, so that most requests extend the last", async () => {
    const pages = await Promise.all([1, 2, 3, 4].map((width) => picture(width, 1).png().toBuffer()));
    await chat(
      "chat/m",
      pages.map((bytes) => image(bytes.toString("base64"))),
      { replies: Array(7).fill(SHOT) },
    );
    expect(counts()).toEqual([0, 4, 8, 12, 16, 20, 14, 18]);
    const [before, after] = scene.bodies().slice(-2);
    expect(after.messages.slice(0, before.messages.length)).toEqual(before.messages);
  });

  test("a link to another tenant's artifact, or to one that has expired, is only a link", async () => {
    const { body } = await chat("chat/m", [image()]);
    const link = { type: "text", text: body.choices[0].message.tool_history[1].content };
    await chat("chat/m", [link]);
    expect(counts()).toEqual([0, 1]);
    await chat("chat/m", [link], { key: "other" });
    expect(counts()).toEqual([0, 0]);
    expect((await chat("chat/m", [{ type: "text", text: link.text.replace(/\w{64}/, "0".repeat(64)) }])).status).toBe(
      200,
    );
    expect(counts()).toEqual([0, 0]);
  });
});

describe("a later turn sees the image as the first did", () => {
  const text = ({ text }) => [user("Look."), { role: "assistant", content: text }];
  test.each([
    ...DOORS.map((door) => [
      `the whole reply at ${door.name}`,
      door,
      ({ body }) => [user("Look."), ...door.resent(body)],
    ]),
    ["previous_generation_id", CHAT, () => [], ({ id }) => id && { "x-toolyard-previous-generation-id": id }],
    ["remember_as", CHAT, text, () => ({ "x-toolyard-remember-as": "one" })],
  ])("with %s", async (_name, door, kept, options = (_first) => ({})) => {
    answer = () => ({ content: [image()] });
    scene.model.script(inTurn([SHOT]));
    const ask = (messages, first = {}) => {
      const headers = { authorization: "Bearer shop", ...options(first) };
      return finished(send(door, scene.fleet.url, door.body({ model: "chat/m", messages }), { headers }));
    };
    const first = await ask([user("Look.")]);
    expect((await ask([...kept(first), user("And now?")], first)).text).toBe("Done.");
    expect(counts()).toEqual([0, 1, 1]);
    expect(scene.bodies()[2].messages.slice(0, 4)).toEqual(scene.bodies()[1].messages);
  });
});
