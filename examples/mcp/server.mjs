import { McpServer } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { z } from "zod";

serveStdio(() => {
  const server = new McpServer({ name: "words", version: "1.0.0" });
  server.registerTool(
    "count",
    {
      description: "Counts the words in a text.",
      inputSchema: z.object({ text: z.string() }),
      outputSchema: z.object({ words: z.int() }),
    },
    ({ text }) => ({ content: [], structuredContent: { words: text.match(/\S+/g)?.length ?? 0 } }),
  );
  return server;
});
