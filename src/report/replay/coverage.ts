// Measures how well a log covers search crawlers, and finds the losses that it could hide. If a line omits something that
// the policy has rules on, the hit is replayed again with each value that could have been there.

import { createSingleHost, isInternalHostName } from "../../http/hosts.js";
import type { RateLimit } from "../../util/limit.js";
import type { Verdict } from "../../verify/verdict.js";
import { incrementCount, truncateValue } from "../counters.js";
import { type PageHit, replaceQuery } from "../hit.js";
import type { TrustCategory } from "../model.js";
import type { AddressMode } from "../proxy-detector.js";
import {
  ASSUMED_VERIFIED,
  isAnswersBlock,
  isCoveredByBaseline,
  isRefused,
  type ReplayPolicy,
} from "./replay-policy.js";
import type { ReplayOutcome } from "./restriction-counter.js";

/** Hits on pages. The last two fields count impostors' hits on pages that exist, which are lost if they are genuine. */
export interface CoverageCounts extends Record<TrustCategory, number> {
  /** The policy refuses them, or would limit them if they were verified, and the baseline does not. */
  refusedImpostors: number;
  /** The policy would restrict them even if they were verified. */
  impostorsOnRestrictedPages: number;
}

/** What the log omits. */
type MissingData = "query" | "host" | "googlebot" | "bingbot" | "concurrency";

export interface Coverage {
  readonly search: CoverageCounts;
  readonly googlebot: CoverageCounts;
  readonly bingbot: CoverageCounts;
  /** The location and rule of one loss that each omission could hide. */
  readonly hiddenLosses: Partial<Record<MissingData, string>>;
}

type OutcomeEvaluator = (hit: PageHit, verdict: Verdict) => ReplayOutcome;

/** This takes a few seconds. Thousands of hosts or rules could otherwise multiply the time of a long log. */
const MAX_TRIAL_COUNT = 5_000_000;

export class CoverageAnalyzer {
  readonly #coverage: Record<AddressMode, Coverage> = { direct: createCoverage(), proxied: createCoverage() };
  readonly #policy: ReplayPolicy;
  readonly #evaluateHit: OutcomeEvaluator;
  /** By limit and crawler, the synthetic hits that would count against a limit that the logged hit does not. */
  readonly #syntheticHitCounts = new Map<string, number>();
  #trialCount = 0;

  constructor(policy: ReplayPolicy, evaluate: OutcomeEvaluator) {
    this.#policy = policy;
    this.#evaluateHit = evaluate;
  }

  addSearchHit(hit: PageHit, verdict: Verdict, outcome: ReplayOutcome): void {
    const { trustCategory, addressMode, policy, baseline } = outcome;
    if (policy.isRobotsFile) return;
    const { direct, proxied } = this.#coverage;
    const coverages = addressMode ? [this.#coverage[addressMode]] : [direct, proxied];
    const { id } = hit.crawler;
    const incrementField = (field: keyof CoverageCounts) => {
      for (const coverage of coverages) {
        coverage.search[field]++;
        if (id === "googlebot" || id === "bingbot") coverage[id][field]++;
      }
    };
    incrementField(trustCategory);
    if (trustCategory !== "impostors") this.#findHiddenLosses(hit, verdict, outcome, coverages);
    // A scanner's probes get 404, and a missing page is no loss to search.
    else if (hit.status !== 404 && hit.status !== 410) {
      const outcomeIfGenuine = this.#evaluateHit(hit, ASSUMED_VERIFIED);
      const isNewlyRefused = isRefused(policy.restriction) && !isRefused(baseline?.restriction);
      if (isNewlyRefused || hasStricterRate(outcomeIfGenuine)) incrementField("refusedImpostors");
      if (isLost(outcomeIfGenuine)) incrementField("impostorsOnRestrictedPages");
    }
  }

  getCoverage(addressMode: AddressMode): Coverage {
    return this.#coverage[addressMode];
  }

  #findHiddenLosses(
    hit: PageHit,
    verdict: Verdict,
    { policy, baseline }: ReplayOutcome,
    coverages: readonly Coverage[],
  ): void {
    // A loss that is recorded for `direct` is also recorded for `proxied`, so the first coverage shows what is known.
    const coverage = coverages[0] as Coverage;
    const { hiddenLosses } = coverage;
    const { sampleHosts } = this.#policy;
    const recordLoss = (missing: MissingData, description: string) => {
      for (const target of coverages) target.hiddenLosses[missing] ??= description;
    };
    const tryVariants = (missing: MissingData, variants: readonly PageHit[], variantVerdict = verdict) => {
      for (const variant of variants) {
        const description = this.#describeLoss(variant, variantVerdict, missing, policy.rate);
        if (description !== undefined) return recordLoss(missing, description);
      }
    };
    const tryMissingCrawler = (id: "googlebot" | "bingbot") => {
      const crawler =
        countOwnHits(coverage[id]) === 0 && !hiddenLosses[id] && this.#policy.gate.policy.catalogue.get(id);
      if (crawler) tryVariants(id, [{ ...hit, crawler }], ASSUMED_VERIFIED);
    };

    if (hit.lacksQuery && !hiddenLosses.query)
      tryVariants(
        "query",
        this.#policy.getSampleQueries(hit.target.path).map((query) => replaceQuery(hit, query)),
      );
    if (!policy.hasHostEntry && !hiddenLosses.host && sampleHosts.length > 0 && !hasPublicLoggedHost(hit))
      tryVariants(
        "host",
        sampleHosts.map((host) => ({ ...hit, host })),
      );
    tryMissingCrawler("googlebot");
    if (!policy.restriction) tryMissingCrawler("bingbot");
    const { concurrency } = policy;
    const baselineMaxInFlight = isRefused(baseline?.restriction) ? 0 : (baseline?.concurrency?.maxInFlight ?? Infinity);
    if (concurrency && concurrency.maxInFlight < baselineMaxInFlight)
      recordLoss("concurrency", concurrency.ruleRef.text);
  }

  /** Returns the location and rule if the synthetic `hit` would be lost. `loggedRate` is the limit of the logged hit. */
  #describeLoss(
    hit: PageHit,
    verdict: Verdict,
    missing: MissingData,
    loggedRate: RateLimit | undefined,
  ): string | undefined {
    if (++this.#trialCount > MAX_TRIAL_COUNT) return "somewhere: the policy has too many rules to try them all";
    const outcome = this.#evaluateHit(hit, verdict);
    const { restriction, rate } = outcome.policy;
    const location = `at ${hit.host ?? ""}${truncateValue(hit.path)}`;
    if (isLost(outcome)) return `${location} (${restriction?.rule ?? restriction?.reason})`;

    // Googlebot is assumed to be as busy as the other search crawlers combined, but bingbot is seldom as busy as Googlebot.
    if (!rate || missing === "bingbot" || (rate === loggedRate && missing !== "googlebot")) return undefined;
    if (!hasStricterRate(outcome)) return undefined;
    const key = `${rate.counterKey} ${hit.crawler.id}`;
    incrementCount(this.#syntheticHitCounts, key);
    return (this.#syntheticHitCounts.get(key) as number) > rate.requests
      ? `${location} (${rate.ruleRef.text})`
      : undefined;
  }
}

export function countOwnHits({ verified, unproven }: CoverageCounts): number {
  return verified + unproven;
}

/** `--host` may be mistyped, and an internal name is a proxy's rewrite of the name that the visitor used. */
function hasPublicLoggedHost({ host, isHostLogged }: PageHit): boolean {
  return isHostLogged && !isInternalHostName(createSingleHost(host).name ?? "");
}

function isLost({ policy: { restriction }, baseline }: ReplayOutcome): boolean {
  return (
    restriction !== undefined &&
    !isAnswersBlock(restriction) &&
    !isCoveredByBaseline(restriction, baseline?.restriction)
  );
}

/** True if the policy's rate limit could restrict a hit that the baseline serves. */
function hasStricterRate({ policy: { rate }, baseline }: ReplayOutcome): boolean {
  if (!rate || isRefused(baseline?.restriction)) return false;
  return !baseline?.rate || rate.requests < baseline.rate.requests || rate.seconds > baseline.rate.seconds;
}

function createCoverage(): Coverage {
  const zeros = { verified: 0, unproven: 0, impostors: 0, refusedImpostors: 0, impostorsOnRestrictedPages: 0 };
  return { search: { ...zeros }, googlebot: { ...zeros }, bingbot: { ...zeros }, hiddenLosses: {} };
}
