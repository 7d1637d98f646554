// An extension whose stdin and stdout are relayed to the test, which then speaks the protocol itself.
import { once } from "node:events";
import { type AddressInfo, createServer, type Socket } from "node:net";
import { createInterface } from "node:readline";
import { until } from "../support/until.ts";

const RELAY = `#!${process.execPath}
const socket = require("node:net").connect(Number(process.env.PORT), "127.0.0.1");
socket.write(JSON.stringify({ type: "launched", pid: process.pid, cwd: process.cwd(), env: process.env, argv: process.argv.slice(2) }) + "\\n");
socket.pipe(process.stdout);
process.stdin.pipe(socket);
// A socket that the test destroys with a frame unread is reset, which is only another way to close.
socket.on("error", () => {}).on("close", () => process.exit(3));
console.error("the relay is up");
`;

export const text = (value: string) => [{ type: "text", text: value }];

/** One process of the extension. */
export class Life {
  readonly frames = [];
  readonly #taken = new Set();
  readonly #socket: Socket;

  constructor(socket: Socket) {
    this.#socket = socket.on("error", () => {});
    createInterface({ input: socket })
      .on("line", (line) => this.frames.push(JSON.parse(line)))
      .on("error", () => {});
  }

  /** Strings are sent as they are, anything else as JSON. */
  send(...frames: unknown[]) {
    this.#socket.write(
      frames.map((frame) => `${typeof frame === "string" ? frame : JSON.stringify(frame)}\n`).join(""),
    );
  }

  /** The first frame with these fields that no earlier `take` gave. */
  async take(type: string, fields = {}) {
    const wanted = Object.entries({ type, ...fields });
    const fits = (frame) => !this.#taken.has(frame) && wanted.every(([key, value]) => frame[key] === value);
    const frame = await until(() => this.frames.find(fits), { intervalMs: 2 });
    this.#taken.add(frame);
    return frame;
  }

  /** Sends a `call_tool` and waits for its answer. */
  callTool(frame) {
    this.send({ type: "call_tool", args: {}, ...frame });
    return this.take("tool_result", { id: frame.id });
  }

  exit() {
    this.#socket.destroy();
  }
}

export type Puppet = Awaited<ReturnType<typeof startPuppet>>;

/** `greet` is called for each process that is launched. */
export async function startPuppet(name: string, greet: (life: Life) => void, entry = {}) {
  const lives: Life[] = [];
  const server = createServer({ noDelay: true }, (socket) => {
    lives.push(new Life(socket));
    puppet.greet(puppet.life);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const manifest = { name, exec: "./relay.cjs", args: ["one two"], language: "javascript" };
  const puppet = {
    greet,
    lives,
    get life() {
      return lives.at(-1) as Life;
    },
    entry: { path: `./${name}`, env: { PORT: String((server.address() as AddressInfo).port) }, ...entry },
    files: {
      [`${name}/extension.json`]: `\uFEFF${JSON.stringify(manifest, null, 2).replaceAll("\n", "\r\n")}`,
      [`${name}/relay.cjs`]: RELAY,
    },
    close() {
      for (const life of lives) life.exit();
      server.close();
    },
  };
  return puppet;
}
