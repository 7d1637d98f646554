export default function (yard) {
  yard.tool(
    {
      name: "order_status",
      description: "Where an order is.",
      parameters: { type: "object", properties: { id: { type: "string" } }, required: ["id"] },
      replay: "safe", // it may run again if its worker dies; leave this out for a tool with side effects
    },
    async ({ id }) => `Order ${id} has shipped.`,
  );
}
