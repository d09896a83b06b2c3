// The steps of every request: identify, resolve, verify, decide, count.
import type { Crawler } from "../crawlers/crawler.js";
import type { Client } from "../http/client-ip.js";
import type { GateRequest } from "../http/request.js";
import { getCounterOwner } from "../limits/counter-store.js";
import type { Limiter, LimitResult } from "../limits/limiter.js";
import {
  createOverLimitDecision,
  type Decision,
  decideForCrawler,
  decideForNonCrawler,
  isRefusal,
} from "../policy/decision.js";
import { type ResolvedRequest, resolveRequest } from "../policy/resolve-request.js";
import type { Limit } from "../util/limit.js";
import type { Verdict } from "../verify/verdict.js";
import type { CompiledPolicy } from "./compiled-policy.js";
import {
  type CrawlerMatch,
  createCrawlerMatch,
  createEvaluationResult,
  type EvaluationResult,
  type PendingResult,
} from "./evaluation-result.js";

/** The dependencies of `evaluateRequest`. `gate.explain()` and the replay of a log replace some of them. */
export interface EvaluationContext {
  readonly policy: CompiledPolicy;
  identify(request: GateRequest): Crawler | undefined | Promise<Crawler | undefined>;
  verify(crawler: Crawler, client: Client, request: GateRequest): Verdict | Promise<Verdict>;
  /** `undefined` if the request must not count against a limit. */
  readonly limiter: Limiter | undefined;
  readonly onResolve?: ((resolved: ResolvedRequest) => void) | undefined;
  /** Returns a promise if the crawler's client IP cannot be resolved until a `trustProxy` list has been downloaded. */
  readonly loadProxyRanges?: ((crawler: Crawler) => Promise<unknown> | undefined) | undefined;
}

const PENDING_VERDICT: Verdict = { verification: "unknown", evidence: "robots.txt does not wait for verification" };

/** Returns a promise only if it must wait for a signer's keys, a verdict or Redis, which a browser's request never does. */
export function evaluateRequest(context: EvaluationContext, request: GateRequest): PendingResult {
  const { policy } = context;
  const crawler = context.identify(request);
  if (crawler instanceof Promise) {
    return crawler.then((signer) => evaluateRequest({ ...context, identify: () => signer }, request));
  }
  const resolved = resolveRequest(policy.sites, request, crawler === undefined);
  context.onResolve?.(resolved);
  if (!crawler)
    return createEvaluationResult(policy, resolved, undefined, decideForNonCrawler(resolved, policy.isEnforcing));

  const client = request.resolveClient();
  const decideWithVerdict = (settled: Verdict) =>
    decideAndCount(context, resolved, createCrawlerMatch(crawler, settled, client));
  let finalResult = context.loadProxyRanges?.(crawler)?.then(() => reevaluateWithRanges(context, crawler, request));
  if (!finalResult) {
    const verdict = context.verify(crawler, client, request);
    if (!(verdict instanceof Promise)) return decideWithVerdict(verdict);
    finalResult = verdict.then(decideWithVerdict);
  }
  // robots.txt is never refused or counted, so it is answered at once, and only its visit waits for the verdict.
  return resolved.isRobotsFile
    ? { ...(decideWithVerdict(PENDING_VERDICT) as EvaluationResult), finalResult }
    : finalResult;
}

/** The downloaded ranges may change both the host and the client IP, so every step after `identify` runs again. */
async function reevaluateWithRanges(
  context: EvaluationContext,
  crawler: Crawler,
  request: GateRequest,
): Promise<EvaluationResult> {
  const result = await evaluateRequest({ ...context, identify: () => crawler, loadProxyRanges: undefined }, request);
  return result.finalResult ?? result;
}

function decideAndCount(
  { policy, limiter }: EvaluationContext,
  resolved: ResolvedRequest,
  match: CrawlerMatch,
): PendingResult {
  const { crawler, verdict, address } = match;
  const decision = decideForCrawler(resolved, crawler, verdict, policy.isEnforcing);
  const limit = getApplicableLimit(resolved, crawler, decision);
  if (!limit || !limiter) return createEvaluationResult(policy, resolved, match, decision);

  const createResult = ({ exceeded, releaseSlot }: LimitResult) => {
    const finalDecision = exceeded
      ? createOverLimitDecision(exceeded.limit, exceeded.retryDelayMs, policy.isEnforcing)
      : decision;
    return createEvaluationResult(policy, resolved, match, finalDecision, releaseSlot);
  };
  const limitResult = limiter.countRequest(limit, getCounterOwner(crawler, verdict.verification, address));
  return limitResult instanceof Promise ? limitResult.then(createResult) : createResult(limitResult);
}

/** Returns the limit that a request counts against. Refused requests and robots.txt count against none. */
export function getApplicableLimit(
  { policy }: ResolvedRequest,
  crawler: Crawler,
  { reason }: Decision,
): Limit | undefined {
  return reason === "allowed" ? policy.getLimit(crawler) : undefined;
}

/** Decides again for a request that was already allowed, under the rules of `resolved`. It is not verified or counted again. */
export function reapplyPolicy(previous: EvaluationResult, resolved: ResolvedRequest): EvaluationResult {
  const { policy, match, finalResult } = previous;
  const newDecision = match
    ? decideForCrawler(resolved, match.crawler, match.verdict, policy.isEnforcing)
    : decideForNonCrawler(resolved, policy.isEnforcing);
  // In report mode the first refusal is the one to record, unless the new one is enforced.
  const decision = previous.decision.action === "allow" || isRefusal(newDecision) ? newDecision : previous.decision;
  const result = createEvaluationResult(policy, resolved, match, decision, previous.releaseSlot);
  return finalResult
    ? { ...result, finalResult: finalResult.then((settled) => reapplyPolicy(settled, resolved)) }
    : result;
}
