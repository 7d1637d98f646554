import { randomBytes } from "node:crypto";
import { type Attributes, ROOT_CONTEXT, type Span, SpanKind, SpanStatusCode, trace } from "@opentelemetry/api";
import type { TraceContext } from "../domain/index.ts";

const TRACEPARENT = /^00-(?!0{32})([0-9a-f]{32})-(?!0{16})([0-9a-f]{16})-([0-9a-f]{2})$/;
const TRACESTATE = /^[\x20-\x7e]{1,512}$/;

const tracer = trace.getTracer("toolyard");

/** The caller's trace context, if its headers hold a valid one. */
export function parseTraceContext(traceparent: unknown, tracestate: unknown): TraceContext | undefined {
  if (typeof traceparent !== "string" || !TRACEPARENT.test(traceparent)) return undefined;
  return typeof tracestate === "string" && TRACESTATE.test(tracestate) ? { traceparent, tracestate } : { traceparent };
}

export const traceIdOf = (context: TraceContext): string => context.traceparent.slice(3, 35);

export interface SpanOptions {
  parent: TraceContext | undefined;
  kind?: keyof typeof SpanKind;
  /** Never a prompt, arguments or a result. */
  attributes?: Attributes;
}

/** A span whose parent is given by hand, since work crosses processes. Without an SDK it passes its parent's context on. */
export class TracedSpan {
  readonly context: TraceContext;
  readonly #span: Span;

  constructor(name: string, { parent, kind = "INTERNAL", attributes }: SpanOptions) {
    this.#span = tracer.startSpan(name, { kind: SpanKind[kind], attributes }, otelContext(parent));
    const own = this.#span.spanContext();
    const flags = own.traceFlags.toString(16).padStart(2, "0");
    this.context = trace.isSpanContextValid(own)
      ? { ...parent, traceparent: `00-${own.traceId}-${own.spanId}-${flags}` }
      : newTraceContext();
  }

  set(attributes: Attributes): void {
    this.#span.setAttributes(attributes);
  }

  /** `errorType` is a code: an error's message may quote arguments. */
  end(errorType?: string): void {
    if (errorType) this.#span.setAttribute("error.type", errorType).setStatus({ code: SpanStatusCode.ERROR });
    this.#span.end();
  }
}

function otelContext(parent: TraceContext | undefined): typeof ROOT_CONTEXT {
  if (!parent) return ROOT_CONTEXT;
  const [, traceId = "", spanId = "", flags = ""] = parent.traceparent.split("-");
  return trace.setSpanContext(ROOT_CONTEXT, {
    traceId,
    spanId,
    traceFlags: Number.parseInt(flags, 16),
    isRemote: true,
  });
}

function newTraceContext(): TraceContext {
  const hex = randomBytes(24).toString("hex");
  return { traceparent: `00-${hex.slice(0, 32)}-${hex.slice(32)}-01` };
}
