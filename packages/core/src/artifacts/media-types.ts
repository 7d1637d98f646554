import mime from "mime";

export const UNKNOWN_TYPE = "application/octet-stream";

const TYPE_ALIASES = new Map([
  ["image/jpg", "image/jpeg"],
  ["audio/mp3", "audio/mpeg"],
  ["audio/wave", "audio/wav"],
  ["audio/x-wav", "audio/wav"],
  ["audio/vnd.wave", "audio/wav"],
  ["audio/x-flac", "audio/flac"],
  ["audio/x-m4a", "audio/mp4"],
]);

/** Where the registry's first choice is not the one that people and providers use. */
const USUAL_EXTENSIONS = new Map([
  ["image/jpeg", "jpg"],
  ["audio/mpeg", "mp3"],
  ["audio/ogg", "ogg"],
  ["audio/flac", "flac"],
  ["audio/aac", "aac"],
  ["audio/webm", "webm"],
]);

/** Matched against the first bytes in hex. */
const SIGNATURES: [RegExp, string][] = [
  [/^89504e470d0a1a0a/, "image/png"],
  [/^ffd8ff/, "image/jpeg"],
  [/^474946383[79]61/, "image/gif"],
  [/^52494646.{8}57454250/, "image/webp"],
  [/^(49492a00|4d4d002a)/, "image/tiff"],
  [/^.{8}6674797061766966/, "image/avif"],
  [/^52494646.{8}57415645/, "audio/wav"],
  [/^(4944330[234]|fff[23ab])/, "audio/mpeg"],
  [/^664c6143/, "audio/flac"],
  [/^4f67675300/, "audio/ogg"],
  [/^255044462d/, "application/pdf"],
];

/** A declared type in its usual spelling, without parameters. Undefined where it is malformed or says nothing. */
export function cleanType(declared: unknown): string | undefined {
  if (typeof declared !== "string") return undefined;
  const type = declared.split(";", 1)[0]?.trim().toLowerCase() ?? "";
  if (!/^[\w.+-]{1,64}\/[\w.+-]{1,127}$/.test(type) || type.endsWith("/octet-stream")) return undefined;
  return TYPE_ALIASES.get(type) ?? type;
}

/** The type of a format (`png`) or a file name (`cat.png`). */
export function typeOfName(name: string | undefined): string | undefined {
  return name === undefined ? undefined : cleanType(mime.getType(name));
}

/** The type that the first bytes show, for the formats that models take. */
export function sniffType(bytes: Buffer): string | undefined {
  const start = bytes.toString("hex", 0, 12);
  return SIGNATURES.find(([signature]) => signature.test(start))?.[1];
}

/** The usual extension of a type, else that of the file name, else `bin`. */
export function extensionOf(mimeType: string, filename = ""): string {
  const known = mimeType === UNKNOWN_TYPE ? undefined : (USUAL_EXTENSIONS.get(mimeType) ?? mime.getExtension(mimeType));
  const candidates = [known, /\.(\w+)$/.exec(filename)?.[1]?.toLowerCase()];
  return candidates.find((extension) => extension && /^[a-z0-9]{1,16}$/.test(extension)) ?? "bin";
}
