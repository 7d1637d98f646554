// A small service for the HTTP tools in toolyard.yaml to call.
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

const stock = new Map([["green tea", 12]]);
const orders = new Map();

async function answer(request) {
  const { pathname } = new URL(request.url, "http://shop");
  if (request.method === "POST" && pathname === "/orders") {
    if (!request.headers.authorization) return [401, { error: "Sign in first." }];
    const { customer, item } = await json(request);
    // Every attempt at one call carries the same key, so a repeat orders nothing more.
    const key = request.headers["idempotency-key"];
    if (!orders.has(key)) orders.set(key, { order: orders.size + 1, customer, item });
    return [201, orders.get(key)];
  }
  const product = decodeURIComponent(pathname.replace("/stock/", ""));
  if (!stock.has(product)) return [404, { error: "No such product." }];
  return [200, { stock: { product, count: stock.get(product) } }];
}

const server = createServer(async (request, response) => {
  const [status, body] = await answer(request).catch((error) => [400, { error: error.message }]);
  response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
});
server.listen(Number(process.env.PORT ?? 9090), "127.0.0.1", () => {
  console.log(`The shop is at http://127.0.0.1:${server.address().port}`);
});
