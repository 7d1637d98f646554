/** The bytes of base64 text in either alphabet, wrapped or not. Node's own decoder would skip what it cannot read. */
export function decodeBase64(text: string): Buffer | undefined {
  const compact = text.replace(/\s+/g, "");
  const digits = compact.length - (compact.endsWith("==") ? 2 : Number(compact.endsWith("=")));
  if (digits % 4 === 1 || /[^A-Za-z0-9+/_-]/.test(compact.slice(0, digits))) return undefined;
  return Buffer.from(compact, "base64");
}

export function isDataUrl(text: string): boolean {
  return /^data:/i.test(text);
}

/** The bytes and the declared type of a `data:` URL, or undefined where it is malformed. */
export function decodeDataUrl(url: string): { bytes: Buffer; mimeType: string } | undefined {
  const comma = url.indexOf(",");
  if (comma < 0) return undefined;
  const [header, payload] = [url.slice("data:".length, comma), percentDecoded(url.slice(comma + 1))];
  const bytes = /;\s*base64$/i.test(header) ? decodeBase64(payload) : Buffer.from(payload, "latin1");
  return bytes && { bytes, mimeType: header };
}

/** One character for each byte. */
function percentDecoded(text: string): string {
  return Buffer.from(text)
    .toString("latin1")
    .replace(/%([0-9a-f]{2})/gi, (_, hex: string) => String.fromCharCode(Number.parseInt(hex, 16)));
}
