// Converts a stream of bytes to lines of text, with bounded memory.
import { finished } from "node:stream/promises";
import { crc32, createInflateRaw, createZstdDecompress, type InflateRaw, type ZstdDecompress } from "node:zlib";
import { getBOMEncoding, TextDecoder } from "@exodus/bytes/encoding-lite.js";

/** In characters. Servers refuse a request long before its log line could reach this length. */
export const MAX_LINE_LENGTH = 256 * 1024;

/** Just under the size at which V8 allocates a string in large object space. It must not exceed `MAX_LINE_LENGTH`. */
const MAX_CHUNK_BYTES = 120 * 1024;
const DECOMPRESSOR_OPTIONS = { chunkSize: 64 * 1024 };
const MAX_QUEUED_CHUNKS = 64;
/** Neither magic number is valid UTF-8, so neither occurs in text. */
const GZIP_MAGIC = Buffer.from("1f8b08", "hex");
const ZSTD_MAGIC = Buffer.from("28b52ffd", "hex");
/** pzstd starts its files with a skippable frame. */
const ZSTD_SKIPPABLE_MAGIC = Buffer.from("502a4d18", "hex");
/** The first three bytes of a frame's magic number, which for a skippable frame starts with any of 0x50 to 0x5f. */
const ZSTD_MAGIC_PREFIX_BYTES = new Set(Buffer.from("(\xb5/PQRSTUVWXYZ[\\]^_*M", "latin1"));
/** RFC 1952, section 2.3.1. */
const GZIP_FLAGS = { headerCrc: 2, extra: 4, name: 8, comment: 16 };

/**
 * Yields the lines that each chunk completes, with `undefined` for a line over `MAX_LINE_LENGTH`. If compressed data
 * is corrupt or truncated, it yields the text before that point and calls `onCorruption`.
 */
export async function* decodeLines(
  source: AsyncIterable<Buffer>,
  onCorruption: (error: unknown) => void,
): AsyncGenerator<(string | undefined)[]> {
  const input = new ByteReader(decompressInput(new ByteReader(source), onCorruption));
  const decoder = new TextDecoder(getBOMEncoding(await input.peek(3)) ?? "utf-8");
  let partialLine: string | undefined = "";
  let endsWithCarriageReturn = false;
  for (let isEnd = false; !isEnd;) {
    const chunk = await input.read();
    isEnd = chunk.length === 0;
    const decoded = decoder.decode(chunk, { stream: !isEnd });
    if (decoded === "") continue;
    const text: string = endsWithCarriageReturn && decoded[0] === "\n" ? decoded.slice(1) : decoded;
    endsWithCarriageReturn = decoded.endsWith("\r");
    const lines: (string | undefined)[] = text.split(text.includes("\r") ? /\r\n?|\n/ : "\n");
    const firstLine: string | undefined = partialLine?.concat(lines[0] as string);
    lines[0] = firstLine !== undefined && firstLine.length <= MAX_LINE_LENGTH ? firstLine : undefined;
    partialLine = lines.pop();
    yield lines;
  }
  yield [partialLine];
}

/** Plain text, gzip members and zstd frames may follow each other in any order, as in `cat access.log*`. */
async function* decompressInput(input: ByteReader, onCorruption: (error: unknown) => void): AsyncGenerator<Buffer> {
  for (let head = await input.peek(4); head.length > 0; head = await input.peek(4)) {
    const isGzip = head.indexOf(GZIP_MAGIC.subarray(0, 2)) === 0;
    if (!isGzip && head.indexOf(ZSTD_MAGIC) !== 0 && head.indexOf(ZSTD_SKIPPABLE_MAGIC) !== 0) {
      yield await input.read(findPlainTextEnd(head));
      continue;
    }
    try {
      yield* isGzip ? readGzipMember(input) : runDecompressor(input, createZstdDecompress(DECOMPRESSOR_OPTIONS));
    } catch (error) {
      return onCorruption(new Error(`its ${isGzip ? "gzip" : "zstd"} data is damaged`, { cause: error }));
    }
    // Some tools pad a compressed file with zeros.
    await input.skipWhile((byte) => byte === 0);
  }
}

/** Returns the index in `chunk` at which compressed data may start, including a magic number that the chunk's end splits. */
function findPlainTextEnd(chunk: Buffer): number {
  const indexes = [GZIP_MAGIC, ZSTD_MAGIC].flatMap((magic) => [
    // zstd's first byte, "(", is common in text, so a search for the second is faster.
    chunk.includes(magic[1] as number) ? chunk.indexOf(magic) : -1,
    chunk.indexOf(magic[0] as number, 1 - magic.length),
  ]);
  return Math.min(chunk.length, ...indexes.filter((index) => index > 0));
}

/** `createGunzip` fails on text after a member, and discards its last output. So the header and trailer are read here. */
async function* readGzipMember(input: ByteReader): AsyncGenerator<Buffer> {
  const flags = (await input.readExactly(10))[3] as number;
  if (flags & GZIP_FLAGS.extra) await input.readExactly((await input.readExactly(2)).readUInt16LE());
  for (const flag of [GZIP_FLAGS.name, GZIP_FLAGS.comment]) {
    if (!(flags & flag)) continue;
    await input.skipWhile((byte) => byte !== 0);
    await input.readExactly(1);
  }
  if (flags & GZIP_FLAGS.headerCrc) await input.readExactly(2);
  let checksum = 0;
  for await (const chunk of runDecompressor(input, createInflateRaw(DECOMPRESSOR_OPTIONS))) {
    checksum = crc32(chunk, checksum);
    yield chunk;
  }
  if ((await input.readExactly(8)).readUInt32LE() !== checksum) throw new Error("incorrect checksum");
}

/** Consumes `input` up to the end of the compressed data. `pipeline` would discard buffered output on an error. */
async function* runDecompressor(input: ByteReader, stream: InflateRaw | ZstdDecompress): AsyncGenerator<Buffer> {
  const output: Buffer[] = [];
  let notifyReader = () => {};
  stream.on("data", (chunk) => {
    if (output.push(chunk) >= MAX_QUEUED_CHUNKS) stream.pause();
    notifyReader();
  });
  async function writeInput(): Promise<void> {
    for (let chunk = await peekCompressedChunk(input); chunk.length > 0; chunk = await peekCompressedChunk(input)) {
      const previousCount = stream.bytesWritten;
      await new Promise((resolve) => stream.write(chunk, resolve));
      const consumed = await input.read(stream.bytesWritten - previousCount);
      if (consumed.length < chunk.length) break;
    }
    stream.end();
  }
  let isSettled = false;
  const completion = Promise.all([finished(stream), writeInput()]);
  const markSettled = () => {
    isSettled = true;
    notifyReader();
  };
  completion.then(markSettled, markSettled);
  while (!isSettled || output.length > 0) {
    stream.resume();
    if (output.length === 0) await new Promise<void>((resolve) => (notifyReader = resolve));
    yield* output.splice(0);
  }
  await completion;
}

/** After a frame, zstd consumes a "(" or "[" that ends a write as the start of the next frame. So no chunk ends in such a byte. */
async function peekCompressedChunk(input: ByteReader): Promise<Buffer> {
  for (let minLength = 1; ; minLength *= 2) {
    const chunk = await input.peek(minLength);
    if (chunk.length < minLength) return chunk;
    const lastIndex = chunk.findLastIndex((byte) => !ZSTD_MAGIC_PREFIX_BYTES.has(byte));
    if (lastIndex >= 0) return chunk.subarray(0, lastIndex + 1);
  }
}

/** A byte stream with lookahead. At the end of the stream, `peek` and `read` return an empty buffer. */
class ByteReader {
  readonly #chunks: AsyncIterator<Buffer>;
  #buffer: Buffer = Buffer.alloc(0);

  constructor(source: AsyncIterable<Buffer>) {
    this.#chunks = source[Symbol.asyncIterator]();
  }

  /** Returns at least `minLength` bytes, unless the stream ends first. A pipe may deliver one byte at a time. */
  async peek(minLength: number): Promise<Buffer> {
    while (this.#buffer.length < minLength) {
      const { done, value } = await this.#chunks.next();
      if (done) break;
      this.#buffer = this.#buffer.length === 0 ? value : Buffer.concat([this.#buffer, value]);
    }
    return this.#buffer.subarray(0, MAX_CHUNK_BYTES);
  }

  async read(maxLength = MAX_CHUNK_BYTES): Promise<Buffer> {
    const bytes = (await this.peek(1)).subarray(0, maxLength);
    this.#buffer = this.#buffer.subarray(bytes.length);
    return bytes;
  }

  async readExactly(length: number): Promise<Buffer> {
    if ((await this.peek(length)).length < length) throw new Error("unexpected end of file");
    return this.read(length);
  }

  async skipWhile(predicate: (byte: number) => boolean): Promise<void> {
    for (let index = -1; index < 0 && (await this.peek(1)).length > 0;) {
      index = (await this.peek(1)).findIndex((byte) => !predicate(byte));
      await this.read(index < 0 ? MAX_CHUNK_BYTES : index);
    }
  }
}
