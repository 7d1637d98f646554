import { handWrittenLoop, serveChats } from "./loop.js";

await serveChats(handWrittenLoop(async (calls) => calls.map(({ data }) => data.text)));
