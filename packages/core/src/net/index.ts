export type { ResponseBody } from "./body.ts";
export * from "./disposition.ts";
export * from "./egress-policy.ts";
export * from "./errors.ts";
export * from "./outbound.ts";
export type { OutboundOptions, OutboundRequest, OutboundResponse, RedirectPolicy } from "./request.ts";
export * from "./retry-after.ts";
