import { cpus } from "node:os";
import { Argument, Command } from "commander";
import { compare } from "./compare.ts";
import { cancel, firstToken } from "./latency.ts";
import { closeClients } from "./load.ts";
import { chatSize, rounds, soak } from "./memory.ts";
import { profile } from "./profile.ts";
import { held, idle, workers } from "./scaling.ts";

const MEASURES = {
  compare,
  profile,
  cancel,
  "first-token": firstToken,
  workers,
  rounds,
  held,
  "chat-size": chatSize,
  idle,
  soak,
};

const command = new Command("npm run bench --")
  .description("Measures Toolyard on this machine, against its own Redis and a zero-delay model. It needs Linux.")
  .addArgument(new Argument("[measures...]").choices([...Object.keys(MEASURES), "all"]).default(["compare"]))
  .option("--repeats <n>", "runs of each system in compare", Number, 5)
  .option("--seconds <n>", "length of each run in compare", Number, 4)
  .option("--minutes <n>", "length of soak", Number, 10)
  .parse();

const [names] = command.processedArgs;
console.log(`Node ${process.versions.node}, ${cpus().length} × ${cpus()[0].model}`);
for (const name of names.includes("all") ? Object.keys(MEASURES) : names) await MEASURES[name](command.opts());
await closeClients();
