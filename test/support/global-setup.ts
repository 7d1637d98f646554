import { findRedis } from "../../apps/cli/src/redis/find.ts";
import { buildDist } from "../../scripts/build.js";

/** Builds dist/ and fetches Redis once, before test files start side by side. */
export default async function setup() {
  await Promise.all([buildDist(), findRedis(console.error)]);
}
