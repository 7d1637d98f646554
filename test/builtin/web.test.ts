import { EgressError } from "@toolyard/core/net";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { createBuiltinSource } from "../../apps/worker/src/sources/builtin/index.ts";
import { runningCall, sourceHost } from "../http-tools/source-host.ts";
import { type HttpServer, startHttpServer } from "../support/http-server.ts";

function builtin(config) {
  const host = sourceHost({ builtin: [], ...config });
  const source = createBuiltinSource(host);
  return {
    call: (args, overrides?) => source.tools()[0].run(args, runningCall(overrides)),
    stop: () => Promise.all([source.stop(), host.outbound.close()]),
  };
}

describe("fetch_url", () => {
  let server: HttpServer;
  let tool: ReturnType<typeof builtin>;
  let page: { type: string; body: string | Buffer };
  beforeAll(async () => {
    server = await startHttpServer((_, response) =>
      response.writeHead(200, { "content-type": page.type }).end(page.body),
    );
    tool = builtin({ builtin: ["fetch_url"], egress: { allow: [server.host] } });
  });
  afterAll(() => Promise.all([server.close(), tool.stop()]));

  function fetchPage(type, body, args = {}, overrides = {}) {
    page = { type, body };
    return tool.call({ url: `${server.url}/docs/page`, ...args }, overrides);
  }

  test("a page becomes Markdown, with absolute links and without what a reader does not see", async () => {
    const html = `<!DOCTYPE html><html><head><title>Tea &amp; cake</title><style>p {}</style></head><body>
      <nav><a href="/">Home</a></nav><script>track()</script><p hidden>unseen</p>
      <h2>Menu</h2><p>See <a href="prices">the <b>prices</b></a> or <a href="javascript:x()">this</a>.</p>
      <ul><li>One</li><li>Two</li></ul></body></html>`;
    expect(await fetchPage("text/html", html)).toBe(
      `# Tea & cake\n\n## Menu\n\nSee [the **prices**](${server.url}/docs/prices) or this.\n\n* One\n* Two`,
    );
  });

  test.each([
    ["a meta charset", "text/html", Buffer.from('<meta charset="koi8-r"><p>\xc4\xc1</p>', "latin1"), "да"],
    ["no charset", "text/html", Buffer.from("<p>caf\xe9</p>", "latin1"), "café"],
    ["unclosed and stray tags", "text/html", "</div><p>one<p><a href=/x>two", /^one\s+\[?two/],
    ["other text", "application/json", '{"a":"<b>"}', '{"a":"<b>"}'],
    ["an empty page", "text/html", "", "The page has no text."],
  ])("reads %s", async (_, type, body, expected) => expect(await fetchPage(type, body)).toMatch(expected));

  test("max_length cuts between characters, and says so", async () => {
    expect(await fetchPage("text/html", "<p>ab😀cd</p>", { max_length: 3 })).toMatch(
      /^ab\n\n\[Truncated at 3 characters/,
    );
    expect(await fetchPage("text/plain", "abc", { max_length: 3 })).toBe("abc");
  });

  test("a long page is converted piece by piece, with nothing lost", async () => {
    const numbers = Array.from({ length: 3000 }, (_, n) => n);
    const html = `<main><div>${numbers.map((n) => `<p>Line <b>${n}</b> &lt;</p>`).join("")}</div></main>`;
    const markdown = await fetchPage("text/html", html, { max_length: 1_000_000 });
    expect(markdown).toBe(numbers.map((n) => `Line **${n}** <`).join("\n\n"));
  });

  test("a file is a media part, named after its URL", async () => {
    const answer = await fetchPage("audio/mpeg", "ID3", { url: `${server.url}/my%20song.mp3` });
    expect(answer).toEqual({ type: "audio", data: btoa("ID3"), mime_type: "audio/mpeg", filename: "my song.mp3" });
  });

  test("a page that is slow to convert does not hold up this thread, and ends on the signal", async () => {
    const hostile = "<div><b>x".repeat(500_000);
    await expect(fetchPage("text/html", hostile, {}, { signal: AbortSignal.timeout(500) })).rejects.toMatchObject({
      name: "TimeoutError",
    });
    expect(await fetchPage("text/html", "<p>next</p>")).toBe("next");
  });

  test("a page that nests too deeply is an error", async () => {
    const html = `${"<div>".repeat(20_000)}x${"</div>".repeat(20_000)}`;
    await expect(fetchPage("text/html", html)).rejects.toThrow("nest too deeply");
  });

  test("takes only web URLs, and only addresses that the guard allows", async () => {
    for (const url of [`ftp://${server.host}/`, `http://me:pw@${server.host}/`, "not a url"]) {
      await expect(tool.call({ url })).rejects.toMatchObject({ code: "invalid_arguments" });
    }
    const guarded = builtin({ builtin: ["fetch_url"] });
    onTestFinished(guarded.stop);
    await expect(guarded.call({ url: server.url })).rejects.toBeInstanceOf(EgressError);
  });
});

describe("web_search", () => {
  async function engine(settings, handler) {
    const server = await startHttpServer(handler);
    const tool = builtin({ web_search: { base_url: `${server.url}/base/`, allow_private: true, ...settings } });
    onTestFinished(() => Promise.all([server.close(), tool.stop()]));
    return { ...tool, requests: server.requests };
  }

  test("SearXNG", async () => {
    const results = [
      { title: "No link" },
      { title: "A", url: "https://a.example", content: "a" },
      { url: "https://b.example" },
    ];
    const { call, requests } = await engine({ type: "searxng" }, () => ({ results: [...results, ...results] }));
    expect(await call({ query: "a&b=c", max_results: 2 })).toEqual([
      { title: "A", url: "https://a.example", snippet: "a" },
      { title: "", url: "https://b.example", snippet: "" },
    ]);
    expect(requests[0].url).toBe("/base/search?q=a%26b%3Dc&format=json");
  });

  test("Brave", async () => {
    const web = {
      results: [{ title: "A &amp; B", url: "https://a.example", description: "<strong>it</strong>&#x27;s" }],
    };
    const { call, requests } = await engine({ type: "brave", api_key: "k" }, ({ query }) =>
      query.get("q") === "a" ? { web } : {},
    );
    expect(await call({ query: "a" })).toEqual([{ title: "A & B", url: "https://a.example", snippet: "it's" }]);
    expect(await call({ query: "nothing" })).toEqual([]);
    expect(requests[0]).toMatchObject({ path: "/base/res/v1/web/search", headers: { "x-subscription-token": "k" } });
  });

  test("a reply of another shape is an error that shows it", async () => {
    const { call } = await engine({ type: "searxng" }, () => ({ error: "busy" }));
    await expect(call({ query: "a" })).rejects.toThrow('not a list of searxng results: {"error":"busy"}');
  });
});
