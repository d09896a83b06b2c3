// The counters that are kept for each crawler while a log is read, and the summaries that are built from them.
import type { Crawler } from "../crawlers/crawler.js";
import { hashString } from "../util/text.js";
import type { Verification } from "../verify/verdict.js";
import { DistinctCounter, incrementCount, mergeCounts, sumBy, TopList } from "./counters.js";
import { PURPOSE_NAMES } from "./format.js";
import type { Hit } from "./hit.js";
import { MINUTE_MS } from "./logs/time.js";
import type {
  AddressCount,
  CrawlerSummary,
  HitSummary,
  PathCount,
  RestrictedHits,
  Span,
  TimeUnit,
  TrafficSummary,
} from "./model.js";
import { formatTimeKey, TIME_UNITS } from "./period.js";
import type { AddressMode } from "./proxy-detector.js";
import { Timeline } from "./timeline.js";

const MAX_TOP_PATH_COUNT = 10;
const MAX_TOP_IMPOSTOR_COUNT = 100;

/** The counters of a subset of the hits in a crawler's name. */
class HitBucket {
  readonly paths = new TopList();
  readonly timeline = new Timeline();
  /** A `spoofed` hit is counted as `unknown`, which is its verification if the log turns out to be proxied. */
  readonly verifications = { verified: 0, unverifiable: 0, unknown: 0 };
  readonly impostorAddresses = new TopList();
  readonly violatedPaths = new TopList();
  violationCount = 0;
  hitCount = 0;
}

export class CrawlerStats {
  readonly crawler: Crawler;
  readonly statuses = new Map<number, number>();
  readonly distinctImpostorAddresses = new DistinctCounter();
  hitCount = 0;
  bytes = 0;
  missingSizeHitCount = 0;
  readonly #notSpoofed = new HitBucket();
  /** Impostors' hits if the `AddressMode` is `direct`, and `unknown` hits if it is `proxied`. */
  readonly #unconfirmedSpoofed = new HitBucket();
  /** Hits that the gate itself recorded as `spoofed`. */
  readonly #recordedSpoofed = new HitBucket();

  constructor(crawler: Crawler) {
    this.crawler = crawler;
  }

  /** `violatesRobots` is reported only if the hit turns out not to be an impostor's. */
  addHit(hit: Hit, verification: Verification, address: string | undefined, violatesRobots: boolean): void {
    const { path, status, bytes } = hit;
    this.hitCount++;
    if (status !== undefined) incrementCount(this.statuses, status);
    if (bytes === undefined) this.missingSizeHitCount++;
    else this.bytes += bytes;

    const isSpoofed = verification === "spoofed";
    const bucket = !isSpoofed ? this.#notSpoofed : hit.recorded ? this.#recordedSpoofed : this.#unconfirmedSpoofed;
    bucket.hitCount++;
    bucket.paths.add(path, hit.pathHash);
    bucket.timeline.add(Math.floor(hit.time / MINUTE_MS));
    bucket.verifications[isSpoofed ? "unknown" : verification]++;
    if (isSpoofed && address) {
      bucket.impostorAddresses.add(address);
      this.distinctImpostorAddresses.add(hashString(address));
    }
    if (!violatesRobots) return;
    bucket.violationCount++;
    bucket.violatedPaths.add(path, hit.pathHash);
  }

  getOwnBuckets(addressMode: AddressMode): HitBucket[] {
    const buckets = addressMode === "direct" ? [this.#notSpoofed] : [this.#notSpoofed, this.#unconfirmedSpoofed];
    return buckets.filter(({ hitCount }) => hitCount > 0);
  }

  getImpostorBuckets(addressMode: AddressMode): HitBucket[] {
    const buckets =
      addressMode === "direct" ? [this.#recordedSpoofed, this.#unconfirmedSpoofed] : [this.#recordedSpoofed];
    return buckets.filter(({ hitCount }) => hitCount > 0);
  }
}

export interface SummaryContext {
  readonly addressMode: AddressMode;
  readonly span: Span | undefined;
  /** Absent without a config. */
  readonly refusals: readonly RestrictedHits[] | undefined;
  readonly hasRobots: boolean;
}

export function summarizeCrawler(stats: CrawlerStats, context: SummaryContext): CrawlerSummary {
  const { id, token, operator, purpose } = stats.crawler;
  const buckets = stats.getImpostorBuckets(context.addressMode);
  const addresses = getTopAddresses(buckets);
  const isExact = buckets.every((bucket) => bucket.impostorAddresses.isExact);
  return {
    id,
    name: id === "unlisted" ? PURPOSE_NAMES.unlisted : token,
    operator,
    purpose,
    ...summarizeHits([stats], context),
    impostorAddresses: isExact ? addresses.length : stats.distinctImpostorAddresses.count,
    moreImpostors: addresses.slice(MAX_TOP_IMPOSTOR_COUNT),
  };
}

/** Summarizes the hits of one crawler, or of several combined. */
export function summarizeHits(statsList: readonly CrawlerStats[], context: SummaryContext): HitSummary {
  const { addressMode, span, hasRobots } = context;
  const ownBuckets = statsList.flatMap((stats) => stats.getOwnBuckets(addressMode));
  const impostorBuckets = statsList.flatMap((stats) => stats.getImpostorBuckets(addressMode));
  const buckets = [...ownBuckets, ...impostorBuckets];
  const traffic = summarizeTraffic(buckets, span);
  const summarizeSubset = (subset: HitBucket[]) =>
    subset.length === 0 ? undefined : subset.length === buckets.length ? traffic : summarizeTraffic(subset, span);
  const refusals = context.refusals?.filter((refusal) =>
    statsList.some(({ crawler }) => crawler.id === refusal.crawler),
  );
  const violatedPaths = ownBuckets.map((bucket) => bucket.violatedPaths);
  const topLists = [
    ...buckets.map((bucket) => bucket.paths),
    ...violatedPaths,
    ...impostorBuckets.map((bucket) => bucket.impostorAddresses),
  ];
  return {
    ...traffic,
    verification: {
      verified: sumBy(ownBuckets, ({ verifications }) => verifications.verified),
      spoofed: sumBy(impostorBuckets, ({ hitCount }) => hitCount),
      unverifiable: sumBy(ownBuckets, ({ verifications }) => verifications.unverifiable),
      unknown: sumBy(ownBuckets, ({ verifications }) => verifications.unknown),
    },
    statuses: Object.fromEntries(mergeCounts(statsList.flatMap(({ statuses }) => [...statuses]))),
    bytes: sumBy(statsList, ({ bytes }) => bytes),
    hitsWithoutSize: sumBy(statsList, ({ missingSizeHitCount }) => missingSizeHitCount),
    robotsViolations: hasRobots ? sumBy(ownBuckets, ({ violationCount }) => violationCount) : undefined,
    refused: refusals && sumBy(refusals, ({ action, hits }) => (action === "limit" ? 0 : hits)),
    limited: refusals && sumBy(refusals, ({ action, hits }) => (action === "limit" ? hits : 0)),
    topViolations: getTopPaths(violatedPaths),
    impostors: getTopAddresses(impostorBuckets, MAX_TOP_IMPOSTOR_COUNT),
    own: summarizeSubset(ownBuckets),
    byImpostors: summarizeSubset(impostorBuckets),
    approximate: topLists.some((list) => !list.isExact),
  };
}

function summarizeTraffic(buckets: readonly HitBucket[], span: Span | undefined): TrafficSummary {
  const timeline = Timeline.merge(buckets.map((bucket) => bucket.timeline));
  let peak = { minute: 0, hits: 0 };
  timeline.forEach((minute, hits) => {
    if (hits > peak.hits) peak = { minute, hits };
  });
  const days = countHitsByUnit(timeline, "days");
  const [day, hits] = Object.entries(days).reduce((busiest, entry) => (entry[1] > busiest[1] ? entry : busiest));
  return {
    hits: sumBy(buckets, ({ hitCount }) => hitCount),
    peak: { minute: formatTimeKey(peak.minute * MINUTE_MS, "minutes"), hits: peak.hits },
    busiestDay: { day, hits },
    topPaths: getTopPaths(buckets.map(({ paths }) => paths)),
    days,
    ...(span && span.unit !== "days" && { [span.unit]: countHitsByUnit(timeline, span.unit, span) }),
  };
}

/** With `span`, the minutes outside it are left out. */
function countHitsByUnit(timeline: Timeline, unit: TimeUnit, span?: Span): Record<string, number> {
  const { durationMs } = TIME_UNITS[unit];
  const [from, to] = span ? [Date.parse(span.from) - MINUTE_MS, Date.parse(span.to)] : [-Infinity, Infinity];
  const counts = new Map<number, number>();
  timeline.forEach((minute, hitCount) => {
    const time = minute * MINUTE_MS;
    if (time > from && time <= to) incrementCount(counts, Math.floor(time / durationMs), hitCount);
  });
  return Object.fromEntries(counts.entries().map(([index, hits]) => [formatTimeKey(index * durationMs, unit), hits]));
}

function getTopPaths(lists: readonly TopList[]): PathCount[] {
  return TopList.getTopEntries(lists, MAX_TOP_PATH_COUNT).map(([path, hits]) => ({ path, hits }));
}

function getTopAddresses(buckets: readonly HitBucket[], maxCount?: number): AddressCount[] {
  const lists = buckets.map((bucket) => bucket.impostorAddresses);
  return TopList.getTopEntries(lists, maxCount).map(([ip, hits]) => ({ ip, hits }));
}
