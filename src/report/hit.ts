import type { Crawler } from "../crawlers/crawler.js";
import { parseTarget, type RequestTarget, stripPathParameters } from "../http/target.js";
import { memoizeByKey } from "../util/memoize.js";
import { copyString, hashString } from "../util/text.js";
import { truncateValue } from "./counters.js";
import type { LogEntry, RecordedVisit } from "./logs/entry.js";

/** A request that claims to be from a crawler. Its long strings are copied out of the log's chunk, so it can be retained. */
export interface Hit {
  readonly crawler: Crawler;
  readonly time: number;
  readonly method: string;
  /** The logged host, or else `--host`. */
  readonly host: string | undefined;
  readonly isHostLogged: boolean;
  /** As sent, so it may hold secrets and is only for the replay. Absent if the request would not have reached the gate. */
  readonly target: RequestTarget | undefined;
  /** For display: without the query and path parameters, and with non-ASCII escapes decoded. */
  readonly path: string;
  /** `path` with its variable segments replaced. */
  readonly pathPattern: string;
  readonly pathHash: number;
  /** True if the log has no field for the query, so the request may have had one. */
  readonly lacksQuery: boolean;
  readonly status: number | undefined;
  readonly bytes: number | undefined;
  /** Present in the gate's own visits: its result at the time of the request. */
  readonly recorded: RecordedVisit | undefined;
}

/** A hit whose target has a path, of any content type, so that it reaches the gate. */
export type PageHit = Hit & { readonly target: RequestTarget };

type ParsedTarget = Pick<Hit, "target" | "path" | "pathPattern" | "pathHash">;

const ABSOLUTE_FORM = /^https?:\/\//i;
const MONTH = "(?:\\d\\d?|(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6})";
/** The groups are: an ISO date; a year and month; their day. Otherwise it matched a number. */
const NUMERIC_SEGMENTS = new RegExp(
  `/(?:(\\d{4}-\\d\\d?(?:-\\d\\d?)?)|([12]\\d{3}/${MONTH})(/\\d\\d?)?|\\d+)(?=/|$)`,
  "gi",
);
/** An identifier, which has a digit, or a slug of three or more words. An API version such as `/v2/` is neither. */
const NAME_SEGMENT = /\/(?![vV]\d\/)(?=[^/]*\d|[^/-]*-[^/-]*-)[^/]+/g;

/** Returns a function that converts entries to hits. It parses each frequent target once. */
export function createHitFactory(defaultHost: string | undefined): (crawler: Crawler, entry: LogEntry) => Hit {
  const parseCachedTarget = memoizeByKey(parseLoggedTarget);
  return (crawler, entry) => {
    const { time, method, host, lacksQuery = false, status, bytes, recorded } = entry;
    const { target, path, pathPattern, pathHash } = parseCachedTarget(entry.target);
    return {
      crawler,
      time,
      method: method === "GET" ? "GET" : copyString(method),
      host: host ? copyString(host) : defaultHost,
      isHostLogged: Boolean(host),
      target,
      path,
      pathPattern,
      pathHash,
      lacksQuery,
      status,
      bytes,
      recorded,
    };
  };
}

export function isPageHit(hit: Hit): hit is PageHit {
  return hit.target !== undefined;
}

export function replaceQuery(hit: PageHit, query: string): PageHit {
  return { ...hit, target: { ...hit.target, query } };
}

function parseLoggedTarget(text: string, textHash: number): ParsedTarget {
  const target = text[0] === "/" || ABSOLUTE_FORM.test(text) ? parseTarget(text) : undefined;
  const path = target ? getDisplayPath(target.path) : "(no path)";
  const pathHash = path === text ? textHash : hashString(path);
  return { target, path, pathPattern: getPathPattern(truncateValue(path)), pathHash };
}

/** Replaces each date, number, slug and identifier in `path` with a `:name` segment, as in `/calendar/:year/:month`. */
export function getPathPattern(path: string): string {
  // A replacement string takes half as long as a callback.
  const withoutNumbers = /\/\d/.test(path) ? replaceNumericSegments(path) : path;
  return withoutNumbers.replace(NAME_SEGMENT, "/:name");
}

function replaceNumericSegments(path: string): string {
  return path.replace(NUMERIC_SEGMENTS, (_match, date, yearAndMonth, day) => {
    if (yearAndMonth) return day ? "/:year/:month/:day" : "/:year/:month";
    return date ? "/:date" : "/:number";
  });
}

function getDisplayPath(path: string): string {
  if (!/[%;]/.test(path)) return path;
  return stripPathParameters(path).replace(/(?:%[89a-f][0-9a-f])+/gi, (escapes) => {
    try {
      return decodeURIComponent(escapes);
    } catch {
      return escapes;
    }
  });
}
