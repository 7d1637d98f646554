// Runs in bull-board's page, which knows nothing of keys: its requests get the one that the dashboard was given.
import { storedKey } from "./key.ts";

const { send } = XMLHttpRequest.prototype;

XMLHttpRequest.prototype.send = function (this: XMLHttpRequest, body): void {
  const key = storedKey.get();
  if (key) this.setRequestHeader("authorization", `Bearer ${key}`);
  this.addEventListener("load", () => {
    if (this.status === 401 || this.status === 403) location.replace("/dashboard");
  });
  send.call(this, body);
};
