import { parse } from "content-disposition";

/** The file name that a `Content-Disposition` header states, unchecked. */
export function attachedName(header = ""): string | undefined {
  // Header bytes are read as Latin-1, and many servers send raw UTF-8 here.
  const asUtf8 = Buffer.from(header, "latin1").toString();
  return parse(asUtf8.includes("\uFFFD") ? header : asUtf8).parameters.filename;
}
