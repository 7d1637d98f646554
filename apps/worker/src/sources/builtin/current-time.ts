import { type Tool, ToolFailure } from "../source.ts";
import { declareBuiltin } from "./declaration.ts";

export interface LocalTime {
  /** ISO 8601, with the zone's offset. */
  datetime: string;
  timezone: string;
  weekday: string;
  unix: number;
}

export function currentTimeTool(): Tool {
  return {
    declaration: declareBuiltin({
      name: "get_current_time",
      label: "Current time",
      description: "Tells the current date, time and weekday in a time zone.",
      properties: { timezone: { type: "string", description: 'An IANA name, such as "Europe/Paris". UTC if absent.' } },
      required: [],
    }),
    run: async ({ timezone }) => localTime(new Date(), String(timezone ?? "").trim() || "UTC"),
  };
}

export function localTime(now: Date, timezone: string): LocalTime {
  const parts = formatIn(timezone).formatToParts(now);
  const part = (type: Intl.DateTimeFormatPartTypes): string => parts.find((found) => found.type === type)?.value ?? "";
  const date = [part("year"), part("month"), part("day")].join("-");
  const time = [part("hour"), part("minute"), part("second")].join(":");
  const offset = part("timeZoneName").replace("GMT", "") || "+00:00";
  return { datetime: `${date}T${time}${offset}`, timezone, weekday: part("weekday"), unix: Math.floor(+now / 1000) };
}

function formatIn(timeZone: string): Intl.DateTimeFormat {
  try {
    return new Intl.DateTimeFormat("en-US", {
      timeZone,
      timeZoneName: "longOffset",
      hourCycle: "h23",
      weekday: "long",
      year: "numeric",
      month: "2-digit",
      day: "2-digit",
      hour: "2-digit",
      minute: "2-digit",
      second: "2-digit",
    });
  } catch (cause) {
    const message = `"${timeZone.slice(0, 100)}" is not a known timezone. Use an IANA name, such as "America/New_York".`;
    throw new ToolFailure(message, { code: "invalid_arguments", cause });
  }
}
