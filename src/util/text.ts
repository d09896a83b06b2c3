import { inspect } from "node:util";
import { getBOMEncoding } from "@exodus/bytes/encoding-lite.js";

export const MIB = 1024 * 1024;

/** Decodes UTF-8, or UTF-16 if a byte order mark says so. */
export function decodeText(bytes: Uint8Array): string {
  return new TextDecoder(getBOMEncoding(bytes) ?? "utf-8").decode(bytes);
}

/** Throws a RangeError that starts with `subject` if `byteCount` exceeds `maxBytes`. */
export function checkSize(byteCount: number, maxBytes: number, subject: string): void {
  if (byteCount > maxBytes) throw new RangeError(`${subject} is larger than the limit of ${maxBytes / MIB} MiB`);
}

/** `readBytes`, decoded as text. */
export async function readBody(body: AsyncIterable<Uint8Array> | null, maxBytes: number): Promise<string> {
  return decodeText(await readBytes(body, maxBytes));
}

/** Reads a stream to its end, and throws as soon as it exceeds `maxBytes`. */
export async function readBytes(body: AsyncIterable<Uint8Array> | null, maxBytes: number): Promise<Uint8Array> {
  const chunks: Uint8Array[] = [];
  let byteCount = 0;
  for await (const chunk of body ?? []) {
    byteCount += chunk.length;
    checkSize(byteCount, maxBytes, "the response body");
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

/** Escapes the characters that could split a log line, control a terminal or reorder the text around them. */
export function escapeControlCharacters(text: string): string {
  // Testing for printable ASCII takes a fraction of the time of the Unicode classes.
  if (!/[^ -~]/.test(text)) return text;
  return text.replace(/[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu, (character) => `\\u{${character.codePointAt(0)?.toString(16)}}`);
}

/** Returns an error's message, followed by that of its `cause`: `fetch` itself says only "fetch failed". */
export function describeError(error: unknown): string {
  if (!Error.isError(error)) return typeof error === "string" ? error : inspect(error);
  const { message, cause } = error;
  return Error.isError(cause) && !message.includes(cause.message) ? `${message}: ${cause.message}` : message;
}

/** Copies a substring, so that it does not retain the string that it was sliced from. V8 copies a concatenation when it flattens it. */
export function copyString(text: string): string {
  return ` ${text}`.slice(1);
}

/** FNV-1a with a final mix, so that the low bits are uniform. The result has 30 bits, which V8 stores unboxed. */
export function hashString(text: string): number {
  let hash = 0x811c9dc5;
  for (let index = 0; index < text.length; index++) hash = Math.imul(hash ^ text.charCodeAt(index), 0x01000193);
  hash = Math.imul(hash ^ (hash >>> 16), 0x85ebca6b);
  return (hash ^ (hash >>> 13)) >>> 2;
}
