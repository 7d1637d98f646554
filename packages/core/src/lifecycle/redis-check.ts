import { messageOf, ToolyardError } from "../domain/index.ts";
import type { Member } from "./member.ts";

const REFUSED_LOGIN = /^(WRONGPASS|NOAUTH)|AUTH.*without any password/;

export interface RedisFacts {
  version: string;
  /** Absent where the server does not tell. */
  evictionPolicy: string | undefined;
  appendOnly: boolean;
  /** What is wrong with it, though it works. */
  warnings: string[];
}

/** Waits for Redis, then checks that it will do. Rejects with `invalid_config` where waiting cannot help. */
export function checkRedis(member: Member): Promise<RedisFacts> {
  const { client } = member.connection;
  return new Promise((resolve, reject) => {
    const onError = (error: Error): void => {
      if (!REFUSED_LOGIN.test(error.message)) return;
      reject(new ToolyardError("invalid_config", `Redis refused the login (${error.message}). Check redis.url.`));
    };
    client.on("error", onError);
    readFacts(member)
      .then(resolve, reject)
      .then(() => client.off("error", onError));
  });
}

async function readFacts({ fleet, connection }: Member): Promise<RedisFacts> {
  // BullMQ freezes the process where INFO is forbidden, so this comes before any queue is used.
  const info = await fleet.info(["server", "memory", "persistence"], { publish: true }).catch((error: unknown) => {
    const { prefix } = connection.keys;
    const needs = `Toolyard needs Redis 7.0 or later, and a user with "~${prefix}* &${prefix}* +@all -@dangerous +info".`;
    throw new ToolyardError("invalid_config", `${messageOf(error)}. ${needs}`);
  });
  const policy = info.maxmemory_policy;
  const eviction = `Redis's maxmemory-policy is ${policy}, so it may drop records and run a tool twice. Set it to noeviction.`;
  return {
    version: info.valkey_version ?? info.redis_version ?? "unknown",
    evictionPolicy: policy,
    appendOnly: info.aof_enabled === "1",
    warnings: policy && policy !== "noeviction" ? [eviction] : [],
  };
}
