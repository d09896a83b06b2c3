import { setTimeout as sleep } from "node:timers/promises";
import { LRUCache } from "lru-cache";
import type { Crawler } from "../crawlers/crawler.js";
import type { IpAddress } from "../http/ip-address.js";
import { DnsConcurrencyLimiter } from "../verify/dns/concurrency-limiter.js";
import { type DnsLookupResult, type DnsResolver, forwardConfirm, getLookupStatus } from "../verify/dns/lookup.js";
import type { DnsMethod } from "../verify/dns/method.js";
import { createResolver } from "../verify/dns/servers.js";
import { type CheckResult, isPending, type VerificationMethod } from "../verify/method.js";

const NO_CRAWLER_NAME: DnsLookupResult = { suffixes: [], forwardLookups: [], resolverStatus: "working" };
const SKIPPED: DnsLookupResult = { suffixes: [], error: "skipped after repeated timeouts", resolverStatus: "untested" };

const MAX_NEGATIVE_ENTRIES = 2_000_000;
const MAX_OTHER_ENTRIES = 100_000;
/** The gate runs about 20 lookups for one /24 at a time, and the time in its queue counts toward the timeout. */
const MAX_CONCURRENT_GATE_LOOKUPS = 16;
/** A small log gains nothing from the shared socket, and an unresponsive server is detected within this many lookups. */
const MIN_LOOKUPS_BEFORE_SHARING = 200;
const SHARED_TIMEOUT_MS = 1000;
/** Consecutive timeouts that open the circuit breaker. Once DNS has answered, they more likely mean one network's broken zone. */
const MAX_TIMEOUT_COUNTS = { beforeFirstAnswer: 12, afterFirstAnswer: 128 };

/**
 * DNS verification for a whole log, with one lookup per address. The gate's lookup retries and costs a socket, so most addresses
 * are first tried once on a shared socket. `checkCached` never reports a pending check: call `resolveCheck` if `needsLookup`.
 */
export class BulkDnsMethod implements VerificationMethod {
  isCircuitOpen = false;
  readonly #gateDns: DnsMethod;
  readonly #limiter = new DnsConcurrencyLimiter({ maxRunning: MAX_CONCURRENT_GATE_LOOKUPS, networkShares: [] });
  /** Addresses with no crawler name. They are most of a large log, so an IPv4 address is stored as a 32-bit integer. */
  readonly #negativeCache = new Set<number | string>();
  readonly #otherResults = new LRUCache<string, DnsLookupResult>({ max: MAX_OTHER_ENTRIES });
  #sharedResolver: DnsResolver | undefined;
  #lastProbe: Promise<unknown> = Promise.resolve();
  #queuedProbe: Promise<boolean> | undefined;
  #lookupCount = 0;
  #timeoutCount = 0;
  #hasAnswered = false;
  #wasLastLookupAnswered = false;

  constructor(gateDns: DnsMethod) {
    this.#gateDns = gateDns;
  }

  supportsCrawler(crawler: Crawler): boolean {
    return this.#gateDns.supportsCrawler(crawler);
  }

  needsLookup(crawler: Crawler, address: IpAddress): boolean {
    return !this.isCircuitOpen && !this.#getCached(address) && isPending(this.#gateDns.checkCached(crawler, address));
  }

  checkCached(crawler: Crawler, address: IpAddress | undefined): CheckResult {
    const lookup = address && this.supportsCrawler(crawler) && this.#getCached(address);
    if (lookup) return this.#gateDns.checkLookup(lookup, crawler);
    const result = this.#gateDns.checkCached(crawler, address);
    return isPending(result) ? this.#gateDns.checkLookup(SKIPPED, crawler) : result;
  }

  async resolveCheck(crawler: Crawler, address: IpAddress): Promise<CheckResult> {
    const usesSharedSocket = ++this.#lookupCount > MIN_LOOKUPS_BEFORE_SHARING && this.#wasLastLookupAnswered;
    const lookup =
      (usesSharedSocket && (await this.#lookUpOnSharedSocket(address))) || (await this.#lookUpThroughGate(address));
    if (lookup.forwardLookups?.length === 0 && getLookupStatus(lookup) === "denied") {
      if (this.#negativeCache.size === MAX_NEGATIVE_ENTRIES) this.#negativeCache.clear();
      this.#negativeCache.add(getCompactKey(address));
    } else this.#otherResults.set(address.text, lookup);
    return this.checkCached(crawler, address);
  }

  #getCached(address: IpAddress): DnsLookupResult | undefined {
    return this.#negativeCache.has(getCompactKey(address)) ? NO_CRAWLER_NAME : this.#otherResults.get(address.text);
  }

  async #lookUpThroughGate(address: IpAddress): Promise<DnsLookupResult> {
    const slot = Promise.withResolvers<void>();
    const releaseSlot = this.#limiter.scheduleLookup(address, slot.resolve);
    // If the queue is full, the lookup proceeds without a slot, and the gate's own limiter bounds it.
    if (releaseSlot) await slot.promise;
    const lookup = (!this.isCircuitOpen && (await this.#gateDns.lookUp(address))) || SKIPPED;
    this.#wasLastLookupAnswered = getLookupStatus(lookup) !== "unsettled";
    // Only a timeout increments `timeoutCount`. REFUSED and SERVFAIL return immediately, so they do not open the circuit breaker.
    if (lookup.forwardLookups || (lookup.error ?? "ETIMEOUT") !== "ETIMEOUT") this.#timeoutCount = 0;
    else {
      this.isCircuitOpen ||=
        ++this.#timeoutCount >= MAX_TIMEOUT_COUNTS[this.#hasAnswered ? "afterFirstAnswer" : "beforeFirstAnswer"];
      // Lookups that started together time out together, and must all be counted before the next one starts.
      await sleep(50);
    }
    this.#hasAnswered ||= this.#wasLastLookupAnswered;
    releaseSlot?.();
    return lookup;
  }

  /** Resolves to undefined unless it promptly gets a confirmed name, or a working resolver's answer with no crawler name. */
  #lookUpOnSharedSocket(address: IpAddress): Promise<DnsLookupResult | undefined> {
    const { cache, suffixes } = this.#gateDns;
    this.#sharedResolver ??= cache.options.resolver ?? createResolver(cache.getServers(), SHARED_TIMEOUT_MS);
    const resolver = this.#sharedResolver;
    const lookup: DnsLookupResult = { suffixes, resolverStatus: "working" };
    const { promise, resolve } = Promise.withResolvers<DnsLookupResult | undefined>();
    const timer = setTimeout(resolve, SHARED_TIMEOUT_MS, undefined);
    void forwardConfirm(address, resolver, lookup).then(async () => {
      cache.probe.recordConfirmedName(address, lookup);
      const isNegative =
        lookup.forwardLookups?.length === 0 && (cache.hasCustomResolver || (await this.#probeResolver(resolver)));
      clearTimeout(timer);
      resolve(isNegative || getLookupStatus(lookup) === "confirmed" ? lookup : undefined);
    });
    return promise;
  }

  /** As in the gate, a probe follows each negative answer. All answers that arrive during one probe share the next. */
  #probeResolver(resolver: DnsResolver): Promise<boolean> {
    this.#queuedProbe ??= this.#lastProbe.then(async () => {
      this.#queuedProbe = undefined;
      const lookup: DnsLookupResult = { suffixes: [], resolverStatus: "untested" };
      await this.#gateDns.cache.probe.testResolver(resolver, lookup);
      return lookup.resolverStatus === "working";
    });
    this.#lastProbe = this.#queuedProbe;
    return this.#queuedProbe;
  }
}

function getCompactKey({ value, text }: IpAddress): number | string {
  return typeof value === "number" ? value | 0 : text;
}
