// Converts the lines of one file to entries, and counts the lines that it skips.
import { parseCombinedLine } from "./combined.js";
import { classifyUnparsedLine, getFormatAdvice, getUserAgentAdvice } from "./diagnostics.js";
import type { LineResult, LogEntry } from "./entry.js";
import { createFormatParser } from "./format-string.js";
import { createRecordParser } from "./json-record.js";
import { FastifyMerger, VisitMerger } from "./merge.js";
import { TimeParser } from "./time.js";
import { type LineHandler, Unwrapper } from "./unwrap.js";
import { W3cParser } from "./w3c.js";

export interface LogOptions {
  /** `--log-format`: the format of text lines, in place of the built-in ones. */
  readonly logFormat?: string | undefined;
  /** `--forwarded-first`: a combined line starts with X-Forwarded-For. */
  readonly forwardedFirst?: boolean | undefined;
}

/** The statistics of one file. They are public, as an item of `files` in the report's JSON. */
export interface LogFile {
  readonly name: string;
  /** The number of lines that are not blank. */
  lines: number;
  /** The number of requests, including those outside the report's period. */
  requests: number;
  /** The number of lines that gave no request, and the line number of the first. */
  skipped: number;
  firstSkipped?: number;
  /** The skipped lines that may be requests. The others, such as an app's own messages, are skipped on purpose. */
  unreadable: number;
  firstUnreadable?: number;
  /** The unreadable lines that exceed `MAX_LINE_LENGTH`. */
  tooLong: number;
  /** True if no line has a User-Agent, and the format is known to omit it. */
  lacksUserAgents: boolean;
  /** Sentences on what the log lacks, and how to add it. */
  advice: string[];
  /** Why compressed data could not be read to its end. */
  damage?: string;
}

const BUILT_IN_FORMATS = [
  // https://docs.aws.amazon.com/elasticloadbalancing/latest/application/load-balancer-access-logs.html
  "$scheme $time_iso8601 $elb $remote_addr:$remote_port $target $request_time $target_time $response_time $status $target_status " +
    '$request_length $bytes_sent "$request" "$http_user_agent"',
  // Nginx Proxy Manager's `proxy` and `standard` formats.
  '[$time_local] $upstream_cache_status $upstream_status $status - $request_method $scheme $host "$request_uri" [Client $remote_addr] ' +
    '[Length $body_bytes_sent] [Gzip $gzip_ratio] [Sent-to $server] "$http_user_agent" "$http_referer"',
  '[$time_local] $status - $request_method $scheme $host "$request_uri" [Client $remote_addr] ' +
    '[Length $body_bytes_sent] [Gzip $gzip_ratio] "$http_user_agent" "$http_referer"',
];
const STARTS_WITH_ADDRESS = /^(?:\d{1,3}\.|[\da-f]{1,4}:)/;
const MISSING_USER_AGENTS = ["", "-", "REDACTED"];
const MAX_TIME = Date.UTC(2200, 0);

/** Detects the format of each line separately, because standard input may concatenate several logs. */
export class LogReader {
  readonly file: LogFile;
  readonly #unwrapper: Unwrapper;
  readonly #parseRecord = createRecordParser();
  readonly #fastifyMerger = new FastifyMerger((record) => this.#addResult(this.#parseRecord(record)));
  readonly #visitMerger = new VisitMerger();
  readonly #diagnosticCodes = new Set<string>();
  #entries: LogEntry[] = [];
  #lineNumber = 0;
  #hasUserAgents = false;

  constructor(name: string, options: LogOptions) {
    this.file = {
      name,
      lines: 0,
      requests: 0,
      skipped: 0,
      unreadable: 0,
      tooLong: 0,
      lacksUserAgents: false,
      advice: [],
    };
    this.#unwrapper = new Unwrapper(this.#createLineHandler(options));
  }

  /** A line that is too long is `undefined`. Some entries are returned only by a later call, or by `finish`. */
  readLines(lines: readonly (string | undefined)[]): LogEntry[] {
    for (const line of lines) {
      this.#lineNumber++;
      // `trim` also removes the byte order marks that `cat` leaves between files.
      const trimmed = line?.trim();
      if (trimmed === "") continue;
      this.file.lines++;
      if (line === undefined) this.#addResult("tooLong");
      else this.#unwrapper.addLine(line, trimmed as string);
    }
    return this.#takeEntries(false);
  }

  finish(): LogEntry[] {
    this.#unwrapper.flush();
    this.#fastifyMerger.flush();
    const userAgentAdvice = this.#hasUserAgents ? [] : getUserAgentAdvice(this.#diagnosticCodes);
    this.file.lacksUserAgents = userAgentAdvice.length > 0;
    if (this.file.lacksUserAgents)
      this.file.advice.push("No line has a User-Agent, so no crawler can be identified.", ...userAgentAdvice);
    this.file.advice.push(...getFormatAdvice(this.#diagnosticCodes));
    return this.#takeEntries(true);
  }

  #createLineHandler({ logFormat, forwardedFirst = false }: LogOptions): LineHandler {
    const timeParser = new TimeParser();
    const w3cParser = new W3cParser();
    const parseCombined = (text: string) => parseCombinedLine(text, timeParser, forwardedFirst);
    const parseCustom = logFormat === undefined ? undefined : createFormatParser(logFormat);
    const builtInParsers = parseCustom
      ? []
      : [parseCombined, ...BUILT_IN_FORMATS.map(createFormatParser), (text: string) => w3cParser.parseLine(text)];
    return {
      tryText: (text) => {
        let entry: LogEntry | undefined;
        if (parseCustom) entry = parseCustom(text);
        // Most lines start with an address, and this saves testing them for a prefix.
        else if (STARTS_WITH_ADDRESS.test(text)) entry = parseCombined(text);
        else if (w3cParser.hasFields) entry = w3cParser.parseLine(text);
        if (entry) this.#addResult(entry);
        return entry !== undefined;
      },
      addText: (text) => {
        let result: LineResult | undefined = w3cParser.parseDirective(text);
        for (const parse of builtInParsers) result ??= parse(text);
        this.#addResult(result ?? classifyUnparsedLine(text));
      },
      addRecord: (record) => {
        if (!this.#fastifyMerger.addRecord(record)) this.#addResult(this.#parseRecord(record));
      },
      skipLine: (reason) => this.#addResult(reason),
    };
  }

  #takeEntries(isLastBatch: boolean): LogEntry[] {
    const entries = this.#visitMerger.addEntries(this.#entries, isLastBatch);
    this.#entries = [];
    this.file.requests += entries.length;
    return entries;
  }

  #addResult(result: LineResult): void {
    if (typeof result === "object" && result.time >= 0 && result.time < MAX_TIME) {
      const { diagnostic } = result;
      if (diagnostic) this.#diagnosticCodes.add(diagnostic);
      this.#hasUserAgents ||= !MISSING_USER_AGENTS.includes(result.userAgent);
      this.#entries.push(result);
      return;
    }
    if (result === "header") return;
    this.file.skipped++;
    this.file.firstSkipped ??= this.#lineNumber;
    if (typeof result === "string") this.#diagnosticCodes.add(result);
    // The lines of Heroku's router and of the gate duplicate the app's own access line.
    if (result === "message" || result === "heroku" || result === "gateText") return;
    this.file.unreadable++;
    this.file.firstUnreadable ??= this.#lineNumber;
    if (result === "tooLong") this.file.tooLong++;
  }
}
