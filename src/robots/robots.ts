import { type Catalogue, type Crawler, getGroupTokens } from "../crawlers/crawler.js";
import type { Identify } from "../crawlers/identify.js";
import { parseTarget } from "../http/target.js";
import { type IncrementalJob, runToCompletion } from "../util/incremental-job.js";
import { checkSize, decodeText } from "../util/text.js";
import { isCanonicalTarget } from "./encoding.js";
import { MAX_ROBOTS_BYTES, type RobotsFile, type RobotsGroup, readRobots } from "./read.js";
import { RuleSet } from "./rule-set.js";

export const ROBOTS_PATH = "/robots.txt";
/** The token of the group that says which paths may be used for AI training, by any operator. `*` never applies to it. */
export const TRAINING_TOKEN = "__usage_ai-training";
/** Bounds the cache of `isAllowed`, whose callers may pass a visitor's User-Agent as the token. */
const MAX_CACHED_TOKENS = 1000;

/** A parsed robots.txt. The rules of each token are compiled on first use. */
export class Robots {
  readonly file: RobotsFile;
  readonly #groupsByToken = new Map<string, RobotsGroup[]>();
  /** By the first line numbers of the groups, so that tokens in the same groups share one `RuleSet`. */
  readonly #rulesByGroups = new Map<string, RuleSet>();
  readonly #rulesByToken = new Map<string, RuleSet>();
  /** Not keyed by id, because this object outlives `updatePolicy`, which can redefine a custom crawler. */
  readonly #rulesByCrawler = new WeakMap<Crawler, RuleSet>();
  readonly #emptyRules = runToCompletion(RuleSet.compile([]));

  constructor(source: string | RobotsFile) {
    this.file = typeof source === "string" ? readRobots(source) : source;
    for (const group of this.file.groups) {
      for (const token of group.tokens) this.#groupsByToken.getOrInsertComputed(token, () => []).push(group);
    }
  }

  /** Whether a group names the lower-case `token`. */
  hasGroup(token: string): boolean {
    return this.#groupsByToken.has(token);
  }

  /** Returns the token whose groups apply to `crawler`: its own, else a fallback, else `*`. */
  findGroupToken(crawler: Crawler): string | undefined {
    return getGroupTokens(crawler).find((token) => this.hasGroup(token));
  }

  getCrawlerRules(crawler: Crawler): RuleSet {
    const findRules = () => this.getTokenRules(this.findGroupToken(crawler) ?? "");
    // Clients can create any number of unlisted bots, so those are not cached.
    return crawler.purpose === "unlisted" ? findRules() : this.#rulesByCrawler.getOrInsertComputed(crawler, findRules);
  }

  /** Returns the rules of the groups that name the lower-case `token`, with no fallback to `*`. */
  getTokenRules(token: string): RuleSet {
    if (!this.hasGroup(token)) return this.#emptyRules;
    return this.#rulesByToken.get(token) ?? runToCompletion(this.compileRules(token));
  }

  /** Compiles and caches the result of `getTokenRules` as a job. A group must name `token`. */
  *compileRules(token: string): IncrementalJob<RuleSet> {
    const groups = this.#groupsByToken.get(token) ?? [];
    const groupsKey = groups.map((group) => group.lines[0]?.number).join();
    const rules = this.#rulesByGroups.get(groupsKey) ?? (yield* RuleSet.compile(groups));
    this.#rulesByGroups.set(groupsKey, rules);
    this.#rulesByToken.set(token, rules);
    return rules;
  }
}

/** The result of `parseRobots`. */
export interface ParsedRobots {
  /**
   * Whether the robots.txt allows a crawler to fetch `path`.
   *
   * @param path A path with its query, or an absolute URL.
   * @param token The crawler's product token, or the User-Agent of a crawler in the catalogue.
   */
  isAllowed(path: string, token: string): boolean;
}

/** Implements `parseRobots`. `catalogue` and `identify` supply each known crawler's fallback groups. */
export function parseRobotsWithCatalogue(
  identify: Identify,
  catalogue: Catalogue,
  source: string | Uint8Array,
): ParsedRobots {
  checkSize(Buffer.byteLength(source), MAX_ROBOTS_BYTES, "robots.txt");
  const robots = new Robots(typeof source === "string" ? source : decodeText(source));
  const rulesByToken = new Map<string, RuleSet>();

  function resolveRules(token: string): RuleSet {
    const id = token.toLowerCase();
    const entry = catalogue.get(id);
    // The gate does not enforce `*` on `automation` clients, but RFC 9309 applies it to a caller that asks as "wget".
    const crawler = entry && entry.purpose !== "automation" ? entry : identify(token);
    const rules = crawler ? robots.getCrawlerRules(crawler) : robots.getTokenRules(robots.hasGroup(id) ? id : "*");
    if (rulesByToken.size < MAX_CACHED_TOKENS) rulesByToken.set(token, rules);
    return rules;
  }

  return {
    isAllowed(pathOrUrl, token) {
      // No group applies to an empty token.
      if (!token) return true;
      const rules = rulesByToken.get(token) ?? resolveRules(token);
      // Most paths need no parsing or encoding, which would cost more than the match.
      if (isCanonicalTarget(pathOrUrl) && !pathOrUrl.startsWith(ROBOTS_PATH)) {
        return rules.matchEncoded(pathOrUrl)?.allow ?? true;
      }
      const { path, query } = parseTarget(pathOrUrl);
      return path === ROBOTS_PATH || (rules.matchPath(path + query)?.allow ?? true);
    },
  };
}
