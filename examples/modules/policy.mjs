/** @param {import("toolyard").Yard} yard */
export default function (yard) {
  yard.guard(({ name, arguments: args, user }) => {
    if (name !== "refund") return;
    if (!user) return { block: "A refund needs a signed-in user." };
    const amount = Math.round(args.amount * 100) / 100;
    return { arguments: { ...args, amount }, approval: amount > 100 };
  });
}
