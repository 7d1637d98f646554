const READERS = {
  string: (client, key) => client.get(key),
  hash: (client, key) => client.hgetall(key),
  list: (client, key) => client.lrange(key, 0, -1),
  set: (client, key) => client.smembers(key),
  zset: (client, key) => client.zrange(key, 0, -1),
  stream: (client, key) => client.xrange(key, "-", "+"),
};

/** All that Redis holds: each key, without the fleet's prefix, and its value as JSON text. */
export async function redisContents(client): Promise<Record<string, string>> {
  const read = async (key) => {
    const value = await READERS[await client.type(key)]?.(client, key);
    return value === undefined ? [] : [[key.replace(/^\{toolyard\}:/, ""), JSON.stringify(value)]];
  };
  return Object.fromEntries((await Promise.all((await client.keys("*")).map(read))).flat());
}

/** The keys whose name or value has that text. */
export async function keysHolding(client, text: string): Promise<string[]> {
  const entries = Object.entries(await redisContents(client));
  return entries.filter((entry) => entry.some((part) => part.includes(text))).map(([key]) => key);
}
