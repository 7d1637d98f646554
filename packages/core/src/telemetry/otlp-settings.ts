export type OtlpProtocol = "http/protobuf" | "http/json";

export type OtlpSettings =
  { state: "off" } | { state: "on"; protocol: OtlpProtocol } | { state: "wrong"; problem: string };

/** Whether the standard variables ask for traces, and in which encoding. The SDK reads the rest of them itself. */
export function otlpSettings(env: Record<string, string | undefined>): OtlpSettings {
  const read = (name: string): string => env[name]?.trim() ?? "";
  /** The variable for traces wins over the one for all signals. */
  const variableOf = (setting: string): string =>
    read(`OTEL_EXPORTER_OTLP_TRACES_${setting}`)
      ? `OTEL_EXPORTER_OTLP_TRACES_${setting}`
      : `OTEL_EXPORTER_OTLP_${setting}`;

  const exporters: string[] =
    read("OTEL_TRACES_EXPORTER")
      .toLowerCase()
      .match(/[^\s,]+/g) ?? [];
  if (read("OTEL_SDK_DISABLED").toLowerCase() === "true" || exporters.includes("none")) return { state: "off" };
  if (exporters.length > 0 && !exporters.includes("otlp")) {
    return { state: "wrong", problem: `OTEL_TRACES_EXPORTER is "${exporters}". Use otlp or none.` };
  }

  const endpoint = read(variableOf("ENDPOINT"));
  if (!endpoint && exporters.length === 0) return { state: "off" };
  // The SDK would send to its default address instead. The value is not quoted, since a URL may hold a password.
  if (endpoint && !(/^https?:\/\//i.test(endpoint) && URL.canParse(endpoint))) {
    return { state: "wrong", problem: `${variableOf("ENDPOINT")} must be an http:// or https:// URL.` };
  }

  const protocol = read(variableOf("PROTOCOL")).toLowerCase() || "http/protobuf";
  if (protocol === "http/protobuf" || protocol === "http/json") return { state: "on", protocol };
  const mend = "Use http/protobuf or http/json, with the collector's HTTP port (4318 as a rule).";
  return { state: "wrong", problem: `${variableOf("PROTOCOL")} is "${protocol}". ${mend}` };
}
