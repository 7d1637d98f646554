import type { VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import UPlot from "uplot";
import { clockTime, sum } from "../format.ts";
import { useObserved } from "../observable.ts";
import { theme } from "../theme.ts";
import { Swatch } from "./marks.tsx";

const HEIGHT = 168;
const HALF_MINUTE_MS = 30_000;

/** Steps at which an axis reads well. */
export const COUNT_STEPS = [1, 10, 100, 1e3, 1e4, 1e5, 1e6, 1e7].flatMap((power) => [power, 2 * power, 5 * power]);
export const TIME_STEPS = [
  ...COUNT_STEPS.filter((ms) => ms <= 20_000),
  ...[1, 2, 5, 10, 30, 60, 360, 1440, 10_080].map((minutes) => minutes * 60_000),
];

export interface Series {
  name: string;
  color: string;
  values: number[];
}

export interface ChartProps {
  label: string;
  /** Bars are stacked. */
  kind: "bars" | "lines";
  times: number[];
  series: Series[];
  steps: number[];
  format(value: number): string;
  formatTick(value: number): string;
  /** What to say when every value is 0. */
  quiet: string;
}

export function Chart(props: ChartProps): VNode {
  const { label, times, series, format, quiet } = props;
  const host = useRef<HTMLDivElement>(null);
  const plot = useRef<UPlot>(null);
  const [pointed, setPointed] = useState<number | null>(null);
  const shape = [useObserved(theme), ...series.map(({ name, color }) => name + color)].join();

  useLayoutEffect(() => {
    const element = host.current as HTMLDivElement;
    const chart = new UPlot(optionsOf(props, element, setPointed), dataOf(props), element);
    const observer = new ResizeObserver(() => chart.setSize({ width: element.clientWidth, height: HEIGHT }));
    observer.observe(element);
    plot.current = chart;
    return () => {
      observer.disconnect();
      chart.destroy();
    };
  }, [shape]);
  useLayoutEffect(() => plot.current?.setData(dataOf(props)), [times, series]);

  const peaks = series.map(({ name, values }) => `${name} ${format(Math.max(...values))}`);
  return (
    <div class="chart">
      <div ref={host} role="img" aria-label={`${label} over the last hour. Peaks: ${peaks.join(", ")}`} />
      {series.every(({ values }) => sum(values) === 0) && <p class="quiet-note">{quiet}</p>}
      {pointed !== null && (
        <div class={`tooltip ${pointed > times.length / 2 ? "left" : "right"}`}>
          <strong>
            {clockTime(times[pointed] ?? 0)} {pointed === times.length - 1 && "so far"}
          </strong>
          {series.map(({ name, color, values }) => (
            <div key={name}>
              <Swatch color={color} /> {name} <b>{format(values[pointed] ?? 0)}</b>
            </div>
          ))}
        </div>
      )}
    </div>
  );
}

/** A stack is drawn as running totals, the tallest first, each painting over the foot of the last. */
function dataOf({ kind, times, series }: ChartProps): UPlot.AlignedData {
  const stacked = (count: number): number[] =>
    times.map((_, minute) => sum(series.slice(0, count).map(({ values }) => values[minute] ?? 0)));
  return [times, ...series.map(({ values }, index) => (kind === "bars" ? stacked(index + 1) : values)).reverse()];
}

function optionsOf(props: ChartProps, host: HTMLElement, onPoint: (index: number | null) => void): UPlot.Options {
  const { kind, series, steps, formatTick } = props;
  const { color, borderColor, fontFamily } = getComputedStyle(host);
  const axis = { stroke: color, font: `11px ${fontFamily}`, ticks: { show: false } };
  const bars = UPlot.paths.bars?.({ size: [0.72, 24] });
  const ceiling = (max: number): number => {
    const step = steps.find((each) => each * 4 >= max) ?? max / 4;
    return Math.max(2, Math.ceil(max / step)) * step;
  };
  return {
    width: host.clientWidth,
    height: HEIGHT,
    ms: 1,
    padding: [10, 8, 0, 0],
    legend: { show: false },
    cursor: { y: false, drag: { x: false, y: false }, points: { show: false } },
    scales: {
      x: { range: (_, min, max) => [min - HALF_MINUTE_MS, max + HALF_MINUTE_MS] },
      y: { range: (_, _min, max) => [0, ceiling(max ?? 0)] },
    },
    axes: [
      { ...axis, size: 26, space: 70, grid: { show: false }, values: (_, splits) => splits.map(clockTime) },
      {
        ...axis,
        size: 54,
        space: 28,
        incrs: steps,
        grid: { stroke: borderColor, width: 1 },
        values: (_, splits) => splits.map(formatTick),
      },
    ],
    series: [
      {},
      ...series.toReversed().map(({ color }) => ({
        points: { show: false },
        ...(kind === "bars"
          ? { paths: bars, fill: color, width: 0 }
          : { stroke: color, fill: `${color}1f`, width: 1.75 }),
      })),
    ],
    hooks: { setCursor: [({ cursor }) => onPoint(cursor.idx ?? null)] },
  };
}
