// An OTLP/HTTP collector on loopback. It reads protobuf by the field numbers of opentelemetry-proto, with no SDK code.
import { once } from "node:events";
import { createServer } from "node:http";

const KINDS = [undefined, "internal", "server", "client"];

export async function startCollector() {
  const collector = {
    url: "",
    spans: [],
    exports: [],
    silent: false,
    close: () => server.close().closeAllConnections(),
  };
  const server = createServer(async (request, response) => {
    const body = Buffer.concat(await request.toArray());
    if (collector.silent) return;
    const type = request.headers["content-type"];
    const isJson = type === "application/json";
    collector.exports.push({ path: request.url, headers: request.headers, body });
    collector.spans.push(
      ...(isJson ? fromJson(JSON.parse(body)) : fromProtobuf(body)).map((span) => ({ ...span, type })),
    );
    response.writeHead(200, { "content-type": type }).end(isJson ? "{}" : "");
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  collector.url = `http://127.0.0.1:${server.address().port}`;
  return collector;
}

function timed(startNanos, endNanos) {
  const [start, end] = [startNanos, endNanos].map((nanos) => Number(BigInt(nanos) / 1000n) / 1000);
  return { start, end, ms: end - start };
}

function fromJson({ resourceSpans }) {
  const plain = (value) => value.arrayValue?.values.map(plain) ?? Object.values(value)[0];
  const attributes = (list) => Object.fromEntries(list.map(({ key, value }) => [key, plain(value)]));
  return resourceSpans.flatMap(({ resource, scopeSpans }) =>
    scopeSpans
      .flatMap(({ spans }) => spans)
      .map((span) => ({
        traceId: span.traceId,
        id: span.spanId,
        parentId: span.parentSpanId,
        name: span.name,
        kind: KINDS[span.kind],
        failed: span.status?.code === 2,
        attributes: attributes(span.attributes),
        resource: attributes(resource.attributes),
        ...timed(span.startTimeUnixNano, span.endTimeUnixNano),
      })),
  );
}

function fromProtobuf(bytes) {
  function plain(anyValue) {
    const { 1: text, 2: flag, 3: integer, 4: double, 5: array } = fields(anyValue);
    if (array) return fields(array[0])[1].map(plain);
    if (flag) return flag[0] === 1;
    return text?.[0].toString() ?? integer?.[0] ?? double?.[0].readDoubleLE();
  }
  const attributes = (list = []) =>
    Object.fromEntries(list.map(fields).map((pair) => [pair[1][0].toString(), plain(pair[2][0])]));
  return fields(bytes)[1]
    .map(fields)
    .flatMap(({ 1: [resource], 2: scopeSpans }) =>
      scopeSpans
        .flatMap((scope) => fields(scope)[2].map(fields))
        .map((span) => ({
          traceId: span[1][0].toString("hex"),
          id: span[2][0].toString("hex"),
          parentId: span[4]?.[0].toString("hex"),
          name: span[5][0].toString(),
          kind: KINDS[span[6][0]],
          failed: fields(span[15][0])[3]?.[0] === 2,
          attributes: attributes(span[9]),
          resource: attributes(fields(resource)[1]),
          ...timed(span[7][0].readBigUInt64LE(), span[8][0].readBigUInt64LE()),
        })),
    );
}

/** A message's values by field number: a number for a varint, else bytes. */
function fields(bytes) {
  const found = {};
  let at = 0;
  function varint() {
    let value = 0;
    for (let scale = 1; ; scale *= 128) {
      value += (bytes[at] & 127) * scale;
      if (bytes[at++] < 128) return value;
    }
  }
  function take(length) {
    at += length;
    return bytes.subarray(at - length, at);
  }
  const readers = { 0: varint, 1: () => take(8), 2: () => take(varint()), 5: () => take(4) };
  while (at < bytes.length) {
    const tag = varint();
    found[tag >> 3] = [...(found[tag >> 3] ?? []), readers[tag & 7]()];
  }
  return found;
}
