// One config, prepared for the replay. Decisions come from the gate's `evaluateRequest`, and limits from its counter store.

import { listSiteOptions } from "../../config/levels.js";
import type { ParsedOptions } from "../../config/schema.js";
import { type Crawler, isIncludedById } from "../../crawlers/crawler.js";
import { getApplicableLimit } from "../../gate/evaluate.js";
import type { Gate } from "../../gate/gate.js";
import { createSyntheticRequest } from "../../http/request.js";
import type { CounterOwner } from "../../limits/counter-store.js";
import { MemoryCounterStore } from "../../limits/memory-store.js";
import { type Action, findRuleRef } from "../../policy/decision.js";
import type { Site } from "../../policy/site.js";
import type { Tags } from "../../policy/tags.js";
import { Robots } from "../../robots/robots.js";
import type { ConcurrencyLimit, RateLimit } from "../../util/limit.js";
import type { RuleRef } from "../../util/rule-ref.js";
import type { Verdict } from "../../verify/verdict.js";
import type { PageHit } from "../hit.js";
import type { RestrictionReason } from "../model.js";
import type { AddressMode } from "../proxy-detector.js";

/** A refusal, or, with the action `allow`, a directive that keeps a served page out of search. */
export interface Restriction {
  readonly action: Action;
  readonly reason: RestrictionReason;
  /** For display. */
  readonly rule: string | undefined;
  readonly ruleRef?: RuleRef | undefined;
  /** The limit that was exceeded. */
  readonly rate?: RateLimit;
}

/** What a config decides for a hit, before its limit is counted. */
export interface ReplayDecision {
  readonly restriction: Restriction | undefined;
  readonly rate: RateLimit | undefined;
  /** A log does not show how many requests were in flight, so the replay cannot count this limit. */
  readonly concurrency: ConcurrencyLimit | undefined;
  readonly isRobotsFile: boolean;
  readonly violatesRobots: boolean;
  /** False if the hit got the top-level rules. */
  readonly hasHostEntry: boolean;
}

/** Stands in for `unknown`: a check that failed in the report says nothing about the verdict that the gate would reach. */
export const ASSUMED_VERIFIED: Verdict = { verification: "verified", evidence: "assumed" };
/** The replay supplies each verdict, so the gate never reads the address. */
const NO_CLIENT = { address: undefined };
const ROBOTS_RULE_PATTERN = /(?<=^[ \t]*(?:dis)?allow[ \t]*:[ \t]*)[^\s#]+/gim;

export class ReplayPolicy {
  readonly gate: Gate;
  readonly options: ParsedOptions;
  /** A matching host name for each key of `hosts`. */
  readonly sampleHosts: readonly string[];
  readonly #servedRobots: ReadonlyMap<Site, Robots>;
  readonly #queryRules: readonly QueryRule[];

  static async create(gate: Gate, options: ParsedOptions): Promise<ReplayPolicy> {
    const { sites, servedRobots } = gate.policy;
    const robotsByText = new Map<string, Robots>();
    const robotsBySite = new Map<Site, Robots>();
    for (const site of sites.all) {
      const text = site.servesRobots ? await servedRobots.getText(site) : getSourceRobotsText(site);
      if (!text) continue;
      const robots = robotsByText.getOrInsertComputed(text, () => new Robots(text));
      robotsBySite.set(site, robots);
    }
    return new ReplayPolicy(gate, options, robotsBySite);
  }

  private constructor(gate: Gate, options: ParsedOptions, servedRobots: ReadonlyMap<Site, Robots>) {
    this.gate = gate;
    this.options = options;
    this.sampleHosts = [...(options.hosts?.keys() ?? [])].map((name) => name.replace("*", "any"));
    this.#servedRobots = servedRobots;
    const robotsTexts = new Set(gate.policy.sites.all.map(getSourceRobotsText));
    const routes = listSiteOptions(options).flatMap((site) => site.routes ?? []);
    const patterns = new Set([
      ...[...robotsTexts].flatMap((text) => text.match(ROBOTS_RULE_PATTERN) ?? []),
      ...routes.flatMap(({ path }) => path),
    ]);
    this.#queryRules = [...patterns].flatMap((pattern) => createQueryRule(pattern) ?? []);
  }

  /** Under `mode: "report"`, only what the gate still enforces is a restriction. */
  decide(hit: PageHit, verdict: Verdict): ReplayDecision {
    const { crawler, target } = hit;
    const { isEnforcing, sites } = this.gate.policy;
    const request = createSyntheticRequest(hit.method, hit.host, target, undefined, NO_CLIENT);
    const { resolved, decision, tags } = this.gate.replay(request, crawler, verdict);
    const { site, policy, isRobotsFile } = resolved;
    const { action, reason, rule } = decision;
    const limit = isEnforcing ? getApplicableLimit(resolved, crawler, decision) : undefined;
    let restriction: Restriction | undefined;
    if (action !== "allow" && decision.enforced)
      restriction = { action, reason, rule, ruleRef: findRuleRef(policy, crawler, decision) };
    else if (crawler.purpose === "search" && verdict.verification !== "spoofed" && !isRobotsFile)
      restriction = this.#findRobotsExclusion(site, hit) ?? findTagExclusion(tags, crawler);
    // An allowed hit has already passed robots.txt, unless `enforceRobots` is false.
    const mayViolateRobots = !isRobotsFile && (action !== "allow" || !policy.enforcesRobots);
    return {
      restriction,
      rate: limit?.rate,
      concurrency: limit?.concurrency,
      isRobotsFile,
      violatesRobots:
        reason === "robots" || (mayViolateRobots && site.findRobotsRefusal(crawler, target) !== undefined),
      hasHostEntry: site !== sites.defaultSite,
    };
  }

  /** Returns synthetic queries that could change the decision for `path`, for a log that omits queries. */
  getSampleQueries(path: string): string[] {
    if (this.#queryRules.length === 0) return [];
    const lowerCasePath = path.toLowerCase();
    const rules = this.#queryRules.filter(({ pathPrefix }) => lowerCasePath.startsWith(pathPrefix));
    return [...new Set(rules.map(({ query }) => query))];
  }

  #findRobotsExclusion(site: Site, { crawler, target }: PageHit): Restriction | undefined {
    const rule = this.#servedRobots.get(site)?.getCrawlerRules(crawler).findBlockingRule(target);
    return rule && { action: "allow", reason: "servedRobots", rule: `served robots.txt: ${rule.line.text}` };
  }
}

/** Counts one config's limits on the log's clock. Hits must be passed in time order. */
export class LimitSimulator {
  #nowMs = 0;
  readonly #store = new MemoryCounterStore(() => this.#nowMs);

  /** Returns the hit's final restriction. */
  countHit({ restriction, rate }: ReplayDecision, owner: CounterOwner, second: number): Restriction | undefined {
    this.#nowMs = second * 1000;
    if (!rate || this.#store.consume(rate.counterKey, rate, owner) === undefined) return restriction;
    return { action: "limit", reason: "limits", rule: rate.ruleRef.text, ruleRef: rate.ruleRef, rate };
  }
}

/** Returns the verdict under which `hit` is replayed. A verdict that the gate recorded always stands. */
export function getReplayVerdict(hit: PageHit, verdict: Verdict, addressMode: AddressMode | undefined): Verdict {
  const { verification } = verdict;
  const isUnchecked = verification === "unknown" || (verification === "spoofed" && addressMode === "proxied");
  return isUnchecked && !hit.recorded ? ASSUMED_VERIFIED : verdict;
}

export function isRefused(restriction: Restriction | undefined): boolean {
  return restriction !== undefined && restriction.action !== "allow";
}

/** True if the hit loses nothing that it has under the baseline. Only a refusal in the baseline covers a refusal. */
export function isCoveredByBaseline(restriction: Restriction, baseline: Restriction | undefined): boolean {
  return isRefused(baseline) || (baseline !== undefined && !isRefused(restriction));
}

/** `answers: "block"` is meant to refuse the search crawlers of AI assistants, so that is no search loss. */
export function isAnswersBlock({ ruleRef }: Restriction): boolean {
  return ruleRef?.setting === "crawlers" && ruleRef.selector === "answers";
}

function getSourceRobotsText(site: Site): string {
  return site.config.robots?.source.current.file.text ?? "";
}

function findTagExclusion({ directives }: Tags, crawler: Crawler): Restriction | undefined {
  for (const [scope, values] of directives) {
    const directive = (scope === "*" || isIncludedById(crawler, [scope])) && values.find(preventsIndexing);
    if (directive) return { action: "allow", reason: "robotsTag", rule: `robotsTag: ${directive}` };
  }
  return undefined;
}

function preventsIndexing(directive: string): boolean {
  const expiryDate = /^unavailable_after\s*:(.*)/i.exec(directive)?.[1];
  return expiryDate === undefined ? /^(?:noindex|none)$/i.test(directive) : Date.parse(expiryDate) <= Date.now();
}

/** `query` brings a path that starts with `pathPrefix` under a route or a robots.txt rule, or out from under one. */
interface QueryRule {
  readonly pathPrefix: string;
  readonly query: string;
}

function createQueryRule(pattern: string): QueryRule | undefined {
  const isAnchored = pattern.endsWith("$");
  // Any query stops a path from matching a robots.txt rule that ends in `$`.
  const queryPattern = /\?.*|(?<=\*).*[=&].*/s.exec(pattern)?.[0] ?? (isAnchored ? "?q" : undefined);
  if (queryPattern === undefined) return undefined;
  return {
    pathPrefix: (/^[\w/.-]*/.exec(pattern)?.[0] ?? "").toLowerCase().replace(/\/$/, ""),
    query: queryPattern.replace(/^(?:[^?]*\?)?/, "?").replace(/[*$]/g, "") + (isAnchored ? "" : "x"),
  };
}
