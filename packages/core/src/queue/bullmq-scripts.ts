import { moveToActive } from "bullmq/dist/esm/scripts/moveToActive-11.js";
import bullmq from "./lua/bullmq.lua";

/** The Lua modules of a script that adds jobs. */
export const ADDING_MODULES = { bullmq };

/** Those of a script that fetches and finishes jobs. One is BullMQ's own script, as a function. */
export const TAKING_MODULES = { bullmq, moveToActive: `return function(KEYS, ARGV)\n${moveToActive.content}\nend\n` };
