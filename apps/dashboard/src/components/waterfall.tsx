import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { count, duration, percent, roundDuration } from "../format.ts";
import { type Interval, PHASE_NAMES, type Phase, type Span, type Timeline } from "../timeline.ts";
import { CallDetails } from "./call-details.tsx";
import { TIME_STEPS } from "./chart.tsx";
import { Icon, type IconName } from "./icon.tsx";
import { Facts } from "./layout.tsx";
import { Status } from "./marks.tsx";

const MAX_TICKS = 7;

export function Breakdown({ timeline: { start, end, totals } }: { timeline: Timeline }): VNode {
  const parts = (Object.entries(totals) as [Phase, number][]).sort(([, a], [, b]) => b - a);
  return (
    <div class="breakdown">
      <div class="stack">
        {parts.map(([phase, ms]) => (
          <span key={phase} class={`phase ${phase}`} style={{ flexGrow: ms }} />
        ))}
      </div>
      <ul aria-label="Where the time went">
        {parts.map(([phase, ms]) => (
          <li key={phase}>
            <span class={`swatch phase ${phase}`} /> {PHASE_NAMES[phase]} <b>{duration(ms)}</b>{" "}
            <span class="muted">{percent(ms, end - start)}</span>
          </li>
        ))}
      </ul>
    </div>
  );
}

export function Waterfall({ timeline }: { timeline: Timeline }): VNode {
  const total = Math.max(1, timeline.end - timeline.start);
  const step = TIME_STEPS.find((each) => total / each < MAX_TICKS) ?? total;
  const ticks = Array.from({ length: Math.ceil((total * 0.94) / step) }, (_, index) => index * step);
  const share = (ms: number): string => `${Math.min(100, Math.max(0, (100 * ms) / total))}%`;
  const place: Place = ({ start, end }) => ({ left: share(start - timeline.start), width: share(end - start) });
  return (
    <div class="waterfall" style={{ "--tick": share(step) }}>
      <div class="lane ruler" aria-hidden="true">
        <span>Step</span>
        <span class="bars">
          {ticks.map((tick) => (
            <span key={tick} style={{ left: share(tick) }}>
              {roundDuration(tick)}
            </span>
          ))}
        </span>
        <span class="took">Took</span>
      </div>
      {timeline.rows.map((span) => (
        <Row key={span.id} span={span} place={place} />
      ))}
    </div>
  );
}

type Place = (interval: Interval) => { left: string; width: string };

function Row({ span, place }: { span: Span; place: Place }): VNode {
  const [open, setOpen] = useState(false);
  const { call } = span;
  return (
    <details onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
      <summary class="lane">
        <span class="step" style={{ paddingLeft: `${span.depth * 16}px` }}>
          <Icon name={iconOf(span)} />
          <span class="clipped">{span.label}</span>
          {call && call.status !== "completed" && <Status of={call.status} />}
        </span>
        <span class="bars">
          {span.segments.map((segment, index) => (
            <span
              key={index}
              class={`phase ${segment.phase}${segment.phase === "run" && call?.error ? " failed" : ""}`}
              style={place(segment)}
              title={`${PHASE_NAMES[segment.phase]}: ${duration(segment.end - segment.start)}`}
            />
          ))}
        </span>
        <span class="took">{duration(span.end - span.start)}</span>
      </summary>
      {open && (call ? <CallDetails call={call} /> : <StepDetails span={span} />)}
    </details>
  );
}

function StepDetails({ span: { request, start } }: { span: Span }): VNode {
  return (
    <div class="details">
      <Facts
        of={[
          ["Started", new Date(start).toLocaleString()],
          ["Provider", request?.provider],
          ["Model", request?.model],
          ["Tokens in", request && count(request.usage.prompt_tokens)],
          ["Tokens out", request && count(request.usage.completion_tokens)],
        ]}
      />
    </div>
  );
}

function iconOf({ call, depth, segments }: Span): IconName {
  if (call) return depth > 0 ? "nested" : "calls";
  return segments[0]?.phase === "model" ? "model" : "clock";
}
