import type { Yard } from "toolyard";
import { z } from "zod";

const PRICE_PER_KG = { standard: 2, express: 5 };

export default function (yard: Yard): void {
  yard.tool(
    {
      name: "shipping_quote",
      description: "What it costs to send a parcel.",
      parameters: z.object({
        kg: z.number().positive().describe("The parcel's weight."),
        speed: z.enum(["standard", "express"]).default("standard"),
      }),
      group: "shop",
      replay: "safe",
    },
    ({ kg, speed }) => ({ speed, price: Math.ceil(kg) * PRICE_PER_KG[speed] }),
  );
}
