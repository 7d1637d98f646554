const orders = new Map([
  ["A-1", { price: 19.5, quantity: 2 }],
  ["A-2", { price: 240, quantity: 3 }],
]);

const orderId = { type: "string", description: "The order's id, such as A-1." };

/** @param {import("toolyard").Yard} yard */
export default function (yard) {
  yard.tool(
    {
      name: "order_total",
      description: "What an order cost.",
      parameters: { type: "object", properties: { id: orderId }, required: ["id"] },
      group: "shop",
      replay: "safe",
    },
    async ({ id }, ctx) => {
      const order = orders.get(id);
      if (!order) throw new Error(`There is no order ${id}.`);
      const total = await ctx.callTool("calc", { expression: `${order.price} * ${order.quantity}` });
      if (total.isError) throw new Error(total.text);
      return { id, total: Number(total.text) };
    },
  );

  yard.tool(
    {
      name: "refund",
      description: "Pays money back for an order.",
      parameters: {
        type: "object",
        properties: { id: orderId, amount: { type: "number", exclusiveMinimum: 0 } },
        required: ["id", "amount"],
      },
      group: "shop",
    },
    ({ id, amount }) => `Refunded ${amount} for ${id}.`,
  );
}
