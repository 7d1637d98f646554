import type { Config } from "@toolyard/core/config";

/** What is running, and a first command to try. */
export function banner(url: string, config: Config, dataFolder: string | undefined): string {
  const providers = Object.keys(config.providers).filter((name) => name !== "demo");
  const models = [
    ...Object.keys(config.models),
    ...providers.map((name) => `${name}/MODEL`),
    "demo (an offline stand-in)",
  ];
  const toolyard = `${config.keys.length > 0 ? "TOOLYARD_API_KEY=KEY " : ""}${invocation()}`;
  const command = config.builtin.includes("calc") ? `chat '/calc {"expression":"1234*5678"}'` : "tools";
  return `
Toolyard is ready.
  API     ${url}/v1
  Watch   ${url}/dashboard
  Models  ${models.join(", ")}
  Redis   ${dataFolder ? `private, with its data in ${dataFolder}` : "as configured"}

Try this in another terminal:
  ${toolyard} ${command}${url === "http://127.0.0.1:8080" ? "" : ` --url ${url}`}
`;
}

/** Under npm, `toolyard` need not be on the user's PATH. */
function invocation(): string {
  if (process.env.npm_package_name === "toolyard") return "node bin/toolyard.js";
  return process.env.npm_command ? "npx toolyard" : "toolyard";
}
