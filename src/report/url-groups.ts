// Groups hits by path pattern and by path with a query, and finds the crawl traps among the groups.
import { copyString, hashString } from "../util/text.js";
import { DistinctCounter, incrementCount, mergeCounts, sortByCount, sumBy, truncateValue } from "./counters.js";
import type { PageHit } from "./hit.js";
import type { PathPatternSummary, Trap, UrlGroupSummary } from "./model.js";

const MAX_GROUP_COUNT = 2000;
/** Across the groups of one table. This bounds its memory. */
const MAX_HASH_COUNT = 500_000;
const MAX_PARAMETER_COUNT = 50;
const MAX_LISTED = { traps: 10, patterns: 20, parameters: 10, crawlers: 3 };
/** An asset whose query holds its version has a few distinct queries. */
const MIN_TRAP_QUERY_COUNT = 5;
const MIN_TRAP_DATE_COUNT = 50;
/** If this many patterns differ only in literal segments, those with under a tenth of their hits are merged. */
const MIN_SIBLING_COUNT = 10;

/** A name without `=`, or with unusual characters, may be a value, and so is not matched. */
const QUERY_PARAMETER = /[?&]((?:[\w.:$[\]-]|%5[bd]){1,40})=[^&]*/gi;
/** These mark the source of a link and do not multiply a site's pages. */
const TRACKING_PARAMETER =
  /[?&](?:utm_\w+|(?:fb|g|d|msc|tt|tw|y)cl?k?id|[gw]braid|mc_[ce]id|_ga|_gl|_hs\w+|igshid|srsltid)=[^&]*/gi;
/** The last variable segment is a date. A literal such as `/list` may follow it. */
const CALENDAR_PATTERN = /\/:(?:date|month|day)(?:\/[^:]*)?$/;

class UrlGroup {
  readonly urls = new DistinctCounter();
  readonly hitsByCrawler = new Map<string, number>();
  /** For each parameter name, the number of distinct queries that have it. */
  readonly queriesByParameter = new Map<string, number>();
  hashCount = 0;
  hitCount = 0;
  bytes = 0;
}

/** Groups by key, in bounded memory. */
class UrlGroupTable {
  groups = new Map<string, UrlGroup>();
  #hashCount = 0;

  /** Returns the group if `urlHash` is new to it. */
  addHit(key: string, urlHash: number, { crawler, bytes = 0 }: PageHit): UrlGroup | undefined {
    let group = this.groups.get(key);
    if (!group) {
      if (this.groups.size >= 2 * MAX_GROUP_COUNT) this.#evictHalf();
      group = new UrlGroup();
      this.groups.set(copyString(key), group);
    }
    group.hitCount++;
    group.bytes += bytes;
    incrementCount(group.hitsByCrawler, crawler.id);
    if (!group.urls.add(urlHash)) return undefined;
    group.hashCount++;
    if (++this.#hashCount > MAX_HASH_COUNT) this.#evictHalf();
    return group;
  }

  /** Keeps the groups with the most distinct URLs. */
  #evictHalf(): void {
    const ranked = [...this.groups].sort(([, a], [, b]) => b.urls.count - a.urls.count);
    const kept = ranked.slice(0, Math.ceil(ranked.length / 2));
    this.groups = new Map(kept);
    this.#hashCount = sumBy(kept, ([, group]) => group.hashCount);
  }
}

/** Retains no value from a query, since it may be a secret. */
export class UrlGrouper {
  readonly #byPattern = new UrlGroupTable();
  readonly #byPath = new UrlGroupTable();

  addHit(hit: PageHit): void {
    const { groups } = this.#byPattern;
    const pattern = hit.pathPattern;
    const hasCapacity = groups.size < MAX_GROUP_COUNT || groups.has(pattern);
    this.#byPattern.addHit(hasCapacity ? pattern : generalizePattern(pattern), hit.pathHash, hit);
    if (hit.target.query) this.#addQuery(hit);
  }

  getResults(): { traps: Trap[]; pathPatterns: PathPatternSummary[] } {
    const patterns = this.#getPatterns();
    const calendarTraps = patterns.flatMap(({ pattern, ...summary }): Trap[] =>
      summary.urls >= MIN_TRAP_DATE_COUNT && CALENDAR_PATTERN.test(pattern)
        ? [{ kind: "calendar", path: pattern, queries: 0, parameters: [], ...summary }]
        : [],
    );
    const traps = [...this.#getQueryTraps(), ...calendarTraps].sort(
      (a, b) => b.urls - a.urls || (a.path < b.path ? -1 : 1),
    );
    return { traps: traps.slice(0, MAX_LISTED.traps), pathPatterns: patterns.slice(0, MAX_LISTED.patterns) };
  }

  #addQuery(hit: PageHit): void {
    const query = hit.target.query.replace(TRACKING_PARAMETER, "").replace(/^&/, "?");
    const counts = query && this.#byPath.addHit(truncateValue(hit.path), hashString(query), hit)?.queriesByParameter;
    if (!counts) return;
    for (const [, name = ""] of query.matchAll(QUERY_PARAMETER)) {
      if (counts.has(name)) incrementCount(counts, name);
      else if (counts.size < MAX_PARAMETER_COUNT) counts.set(copyString(name), 1);
    }
  }

  #getQueryTraps(): Trap[] {
    return [...this.#byPath.groups]
      .filter(([, { urls }]) => urls.count >= MIN_TRAP_QUERY_COUNT)
      .map(([path, group]) => {
        const summary = summarizeGroups([group]);
        // A name that is in a single query may be a value too, such as a token that ends in `=`.
        const parameters = sortByCount(group.queriesByParameter, MAX_LISTED.parameters)
          .filter(([, queryCount]) => queryCount > 1)
          .map(([name]) => decodeURIComponent(name));
        return { kind: "query", path, queries: summary.urls, parameters, ...summary };
      });
  }

  /** Returns the patterns that cover more than one path, by descending hits. */
  #getPatterns(): PathPatternSummary[] {
    const groupsByPattern = new Map<string, UrlGroup[]>();
    for (const [generalPattern, siblings] of Map.groupBy(this.#byPattern.groups, ([pattern]) =>
      generalizePattern(pattern),
    )) {
      const totalHits = sumBy(siblings, ([, group]) => group.hitCount);
      for (const [pattern, group] of siblings) {
        const isRare = siblings.length >= MIN_SIBLING_COUNT && group.hitCount * MIN_SIBLING_COUNT <= totalHits;
        groupsByPattern.getOrInsert(isRare ? generalPattern : pattern, []).push(group);
      }
    }
    return [...groupsByPattern]
      .map(([pattern, groups]) => ({ pattern, ...summarizeGroups(groups) }))
      .filter(({ urls }) => urls > 1)
      .sort((a, b) => b.hits - a.hits || (a.pattern < b.pattern ? -1 : 1));
  }
}

/** Replaces each literal segment with `:name`, except for a leading directory. */
function generalizePattern(pattern: string): string {
  return pattern.replace(/(?!^\/[^/]*\/.)\/[^/:][^/]*/g, "/:name");
}

/** `groups` have no URL in common. */
function summarizeGroups(groups: readonly UrlGroup[]): UrlGroupSummary {
  const hitsByCrawler = mergeCounts(groups.flatMap((group) => [...group.hitsByCrawler]));
  return {
    hits: sumBy(groups, ({ hitCount }) => hitCount),
    bytes: sumBy(groups, ({ bytes }) => bytes),
    urls: sumBy(groups, ({ urls, hitCount }) => Math.min(urls.count, hitCount)),
    crawlers: sortByCount(hitsByCrawler, MAX_LISTED.crawlers).map(([id]) => id),
    approximate: groups.some(({ urls }) => !urls.isExact),
  };
}
