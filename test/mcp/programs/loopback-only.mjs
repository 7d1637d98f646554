// Preloaded into a server that would listen on every interface: it gets a free loopback port instead, and prints it.
import { Server } from "node:net";

const { listen } = Server.prototype;
Server.prototype.listen = function (...args) {
  this.once("listening", () => console.log(JSON.stringify({ msg: "bound", ...this.address() })));
  return listen.call(this, 0, "127.0.0.1", ...args.filter((arg) => typeof arg === "function"));
};
