import { type Crawler, createUnlistedCrawler, PROBE_SUFFIX } from "../crawlers/crawler.js";
import type { Identify } from "../crawlers/identify.js";
import type { CompiledPolicy } from "../gate/compiled-policy.js";
import { memoizeByKey } from "../util/memoize.js";
import type { Verdict } from "../verify/verdict.js";
import { createClientFinder } from "./client.js";
import { incrementCount, TopList } from "./counters.js";
import { CrawlerStats } from "./crawler-stats.js";
import { createHitFactory, type Hit, isPageHit } from "./hit.js";
import type { LogEntry, RecordedVisit } from "./logs/entry.js";
import { type Period, RequestHistogram } from "./period.js";
import { ProxyDetector } from "./proxy-detector.js";
import type { Replay } from "./replay/replay.js";
import type { SuggestionFinder } from "./replay/suggestions.js";
import { UrlGrouper } from "./url-groups.js";
import { VerdictQueue } from "./verdicts.js";

interface AggregatorOptions {
  readonly policy: CompiledPolicy;
  /** Absent without a config. */
  readonly replay: Replay | undefined;
  readonly suggestionFinder: SuggestionFinder;
  readonly period: Period;
  readonly verify: boolean;
  /** The host of lines that name none. */
  readonly defaultHost: string | undefined;
}

/** The gate distinguishes only crawlers. The other classes choose what the report lists, and affect no decision. */
type UserAgentClass = Crawler | "browser" | "other" | "missing";

/** CloudFront replaces the visitor's User-Agent with its own by default. */
const MISSING_USER_AGENT = /^(?:-?|Amazon CloudFront)$/;
/** Nearly every browser starts with `Mozilla`. The rest are old browsers, text browsers, feature phones and televisions. */
const BROWSER_USER_AGENT =
  /^["']?(?:Mozilla\/\d[\d.]*\s*\S|Opera|Lynx|E?Links|w3m|Dillo|NetSurf)|WebKit|Gecko|Browse|AWeb|UP\.Link|UCWEB|MIDP|NetFront|Obigo|HbbTV|MSIE|Safari/i;
/** Identifies a tool whose User-Agent also matches `BROWSER_USER_AGENT`. */
const TOOL_USER_AGENT =
  /Headless|PhantomJS|PowerShell|jsdom|[+;] ?https?:\/\/|\(compatible; ?(?! ?MSIE| ?Konqueror)[^;()]*\)$/;
/** Such as /healthz, /api/ping or /_ready. */
const HEALTH_CHECK_PATH = /\/_*(?:health[\w-]*|ping|status|readyz?|livez?|up)\/?$/i;
const MAX_FAILURE_CAUSE_COUNT = 100;
/** Under `--no-verify` no verdict depends on the proxy detector, so it reads only this many requests. */
const MAX_UNVERIFIED_PROXY_SAMPLE_COUNT = 20_000;

/** Identifies, verifies, replays and counts each request of a log, in one pass. Lines may be in any order. */
export class LogAggregator {
  readonly options: AggregatorOptions;
  readonly histogram = new RequestHistogram();
  readonly statsById = new Map<string, CrawlerStats>();
  readonly proxyDetector: ProxyDetector;
  readonly unlistedTokens = new TopList();
  readonly otherUserAgents = new TopList();
  readonly urlGrouper = new UrlGrouper();
  /** Counts of `unknown` hits, by cause and then by crawler id. */
  readonly verificationFailures = new Map<string, Map<string, number>>();
  missingUserAgentCount = 0;
  /** Load balancers send many requests without a User-Agent, which does not mean that the log omits visitors'. */
  healthCheckCount = 0;
  /** Hits from the gate's own visit log. */
  recordedHitCount = 0;
  recordedUnknownCount = 0;
  missingHostHitCount = 0;
  readonly #createHit;
  readonly #resolveClient;
  readonly #classifyUserAgent;
  readonly #verdictQueue: VerdictQueue | undefined;
  readonly #uncheckedVerdicts = new Map<string, Verdict>();

  constructor(options: AggregatorOptions) {
    const { proxies, identify, verifier } = options.policy;
    this.options = options;
    this.proxyDetector = new ProxyDetector(options.verify ? Infinity : MAX_UNVERIFIED_PROXY_SAMPLE_COUNT);
    this.#createHit = createHitFactory(options.defaultHost);
    // Reading a list of ranges may start its download, which --no-verify must not do.
    this.#resolveClient = createClientFinder(options.verify || !proxies?.rangeLists ? proxies : undefined);
    this.#classifyUserAgent = memoizeByKey((userAgent) => classifyUserAgent(userAgent, identify));
    if (!options.verify) return;
    this.#verdictQueue = new VerdictQueue(verifier, (hit, verdict, address) => {
      this.#countHit(hit, verdict, address);
      if (address && verdict.verification === "verified") this.proxyDetector.addVerifiedAddress(address);
      for (const cause of verdict.failures ?? []) this.#countFailure(cause, hit.crawler);
    });
  }

  get isDnsCircuitOpen(): boolean {
    return this.#verdictQueue?.isDnsCircuitOpen === true;
  }

  /** Resolves when the verdict queue can take more entries. */
  async addEntries(entries: readonly LogEntry[]): Promise<void> {
    const { since, until } = this.options.period;
    for (const entry of entries) if (entry.time >= since && entry.time < until) this.#addEntry(entry);
    await this.#verdictQueue?.waitForCapacity();
  }

  async waitForVerdicts(): Promise<void> {
    await this.#verdictQueue?.drain();
  }

  close(): void {
    this.#verdictQueue?.close();
  }

  #addEntry(entry: LogEntry): void {
    const { time, recorded, userAgent } = entry;
    this.histogram.add(time);
    const isRecordedHit = recorded && !userAgent.endsWith(PROBE_SUFFIX);
    const userAgentClass = isRecordedHit ? this.#getRecordedCrawler(recorded) : this.#classifyUserAgent(userAgent);
    if (typeof userAgentClass === "object") {
      this.#addHit(userAgentClass, entry);
      return;
    }
    if (userAgentClass === "missing") {
      if (entry.method === "OPTIONS" || HEALTH_CHECK_PATH.test(entry.target)) this.healthCheckCount++;
      else this.missingUserAgentCount++;
    }
    if (userAgentClass !== "browser") this.otherUserAgents.add(userAgent === "-" ? "" : userAgent);
    if (this.proxyDetector.isSampling) this.proxyDetector.addClient(this.#resolveClient(entry), undefined);
  }

  /** A visit may name a crawler that this config or this release does not have. */
  #getRecordedCrawler({ crawler }: RecordedVisit): Crawler {
    if (crawler.id === "unlisted") return createUnlistedCrawler(crawler.token);
    return this.options.policy.catalogue.get(crawler.id) ?? this.statsById.get(crawler.id)?.crawler ?? crawler;
  }

  #addHit(crawler: Crawler, entry: LogEntry): void {
    const hit = this.#createHit(crawler, entry);
    if (crawler.id === "unlisted") this.unlistedTokens.add(crawler.token);
    if (hit.host === undefined) this.missingHostHitCount++;
    if (isPageHit(hit)) this.urlGrouper.addHit(hit);

    if (hit.recorded) {
      this.recordedHitCount++;
      if (hit.recorded.verdict.verification === "unknown") this.recordedUnknownCount++;
      this.#countHit(hit, hit.recorded.verdict, entry.address);
      return;
    }
    if (this.#verdictQueue || this.proxyDetector.isSampling) {
      const client = this.#resolveClient(entry);
      this.proxyDetector.addClient(client, crawler);
      this.#verdictQueue?.add(hit, client);
    }
    if (!this.#verdictQueue) this.#countHit(hit, this.#getUncheckedVerdict(crawler), undefined);
  }

  #countHit(hit: Hit, verdict: Verdict, address: string | undefined): void {
    const { replay, suggestionFinder } = this.options;
    const { crawler } = hit;
    let violatesRobots = false;
    if (isPageHit(hit)) {
      if (replay) violatesRobots = replay.addHit(hit, verdict, this.proxyDetector.mayBeProxied);
      suggestionFinder.addHit(hit, verdict);
    }
    const stats = this.statsById.getOrInsertComputed(crawler.id, () => new CrawlerStats(crawler));
    stats.addHit(hit, verdict.verification, address, violatesRobots);
  }

  #countFailure(cause: string, { id }: Crawler): void {
    const failures = this.verificationFailures;
    const key = failures.has(cause) || failures.size < MAX_FAILURE_CAUSE_COUNT ? cause : "of other failures";
    incrementCount(failures.getOrInsert(key, new Map()), id);
  }

  /** Without an address, the verifier makes no request and returns `unverifiable` or `unknown` synchronously. */
  #getUncheckedVerdict(crawler: Crawler): Verdict {
    const createVerdict = () => this.options.policy.verifier.verify(crawler, { address: undefined }) as Verdict;
    return this.#uncheckedVerdicts.getOrInsertComputed(crawler.id, createVerdict);
  }
}

/** A missing User-Agent is never `automation` here, since the log may omit a header that the gate would have seen. */
function classifyUserAgent(userAgent: string, identify: Identify): UserAgentClass {
  if (MISSING_USER_AGENT.test(userAgent)) return "missing";
  if (userAgent.endsWith(PROBE_SUFFIX)) return "other";
  const isBrowser = BROWSER_USER_AGENT.test(userAgent) && !TOOL_USER_AGENT.test(userAgent);
  return identify(userAgent) ?? (isBrowser ? "browser" : "other");
}
