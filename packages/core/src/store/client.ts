import { readFileSync } from "node:fs";
import type { ConnectionOptions } from "node:tls";
import { Cluster, type Command, Redis, type RedisOptions } from "ioredis";
import type { RedisConfig } from "../config/index.ts";
import { messageOf, ToolyardError } from "../domain/index.ts";

export type Client = Redis | Cluster;

type Address = Pick<RedisOptions, "host" | "port" | "path" | "db" | "username" | "password"> & {
  tls?: ConnectionOptions;
};

const DEFAULT_URL = "redis://127.0.0.1:6379";

/** Longer than BullMQ's longest blocking read, whose connections inherit it. */
const HALF_OPEN_MS = 15_000;

const retryDelayMs = (attempt: number): number => Math.min(attempt * 50, 250);

/** Sends the commands of one turn of the event loop in one write. */
class CorkedRedis extends Redis {
  override sendCommand(command: Command, stream?: Parameters<Redis["sendCommand"]>[1]): unknown {
    const socket = this.stream;
    if (this.status === "ready" && !socket.writableCorked) {
      socket.cork();
      setImmediate(() => socket.uncork());
    }
    return super.sendCommand(command, stream);
  }
}

/**
 * A client that outlasts any outage: it reconnects for ever, and then sends again what was not answered. So every
 * command must be harmless when repeated, and a caller who cannot wait bounds the wait itself.
 */
export function createClient(config: RedisConfig): Client {
  const { host, port, ...address } = parseAddress(config);
  const options: Omit<RedisOptions, "replyMapping"> = {
    ...address,
    protocol: 2,
    maxRetriesPerRequest: null,
    connectTimeout: 2000,
    disconnectTimeout: 100,
    socketTimeout: HALF_OPEN_MS,
    retryStrategy: retryDelayMs,
    maxLoadingRetryTime: 250,
    // A demoted primary keeps the socket open. A script's error wraps the word, so it is matched anywhere.
    reconnectOnError: (error) => (/READONLY|LOADING|MASTERDOWN|readonly replica/.test(error.message) ? 2 : false),
  };
  if (config.cluster) {
    const { retryStrategy: _, ...redisOptions } = options;
    return allowOom(new Cluster([{ host, port }], { redisOptions, clusterRetryStrategy: retryDelayMs }));
  }
  if (!config.sentinels) return allowOom(new CorkedRedis({ host, port, ...options }));
  return allowOom(
    new CorkedRedis({
      ...options,
      sentinels: config.sentinels,
      name: config.master_name,
      sentinelPassword: config.sentinel_password,
      sentinelRetryStrategy: retryDelayMs,
      sentinelCommandTimeout: 2000,
      enableTLSForSentinelMode: options.tls !== undefined,
      sentinelTLS: address.tls,
      failoverDetector: true,
    }),
  );
}

/** Where a client connects, without its credentials. */
export function describeAddress(config: RedisConfig): string {
  if (config.sentinels) return `the primary "${config.master_name}" of its sentinels`;
  const { host, port, path } = parseAddress(config);
  return path ?? `${host}:${port}`;
}

function parseAddress(config: RedisConfig): Address {
  try {
    const url = new URL(config.url ?? DEFAULT_URL);
    if (url.protocol === "unix:") return { path: decodeURIComponent(url.pathname) };
    if (url.protocol !== "redis:" && url.protocol !== "rediss:") throw new Error(`its scheme is ${url.protocol}`);
    const caFile = config.tls?.ca_file;
    return {
      host: url.hostname.replace(/^\[|\]$/g, "") || "127.0.0.1",
      port: Number(url.port || 6379),
      db: Number(url.pathname.slice(1)) || 0,
      username: decodeURIComponent(url.username) || undefined,
      password: decodeURIComponent(url.password) || undefined,
      tls: url.protocol === "rediss:" || config.tls ? { ca: caFile && readFileSync(caFile) } : undefined,
    };
  } catch (error) {
    // The error of a bad URL holds the URL, and so the password: only its message goes on.
    const mend = "Write redis.url as redis://[user:password@]host[:port][/db], rediss://… or unix:///path.";
    throw new ToolyardError("invalid_config", `The Redis settings cannot be used: ${messageOf(error)}. ${mend}`);
  }
}

/** Lets every script, BullMQ's too, run at `maxmemory`. Otherwise accepted work could neither go on nor end. */
function allowOom(client: Client): Client {
  const define = client.defineCommand.bind(client);
  client.defineCommand = (name, definition) =>
    define(name, { ...definition, lua: `#!lua flags=allow-oom\n${definition.lua}` });
  return client;
}
