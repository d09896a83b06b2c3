import { parseRouteRules } from "../config/rules-schema.js";
import type { ParsedOptions } from "../config/schema.js";
import { selectsAutomation } from "../crawlers/catalogue.js";
import { type Crawler, hasKnownOperator } from "../crawlers/crawler.js";
import { describeHostConflict } from "../http/hosts.js";
import { type IpAddress, parseAddress } from "../http/ip-address.js";
import type { GateRequest } from "../http/request.js";
import { stripPathParameters } from "../http/target.js";
import { loadProxyRanges } from "../http/trusted-proxies.js";
import { ALLOW_ALL_POLICY, applyOverrides, type EffectivePolicy, mergeStrictest } from "../policy/policy.js";
import { createResolvedRequest, type ResolvedRequest, resolveRequest } from "../policy/resolve-request.js";
import { type MetaTag, NO_TAGS } from "../policy/tags.js";
import { createTimestampProvider } from "../util/clock.js";
import type { HealthProblem } from "../util/warnings.js";
import type { Verdict } from "../verify/verdict.js";
import type { VerifierHealth } from "../verify/verifier.js";
import { type CompiledPolicy, compilePolicy } from "./compiled-policy.js";
import { type EvaluationContext, evaluateRequest, reapplyPolicy } from "./evaluate.js";
import type { EvaluationResult, PendingResult } from "./evaluation-result.js";
import { type ExplainInput, type Explanation, explainRequest, parseExplainInput } from "./explain.js";
import { createRuntime, type GateRuntime } from "./runtime.js";
import type { RequestSummary, ResponseSummary } from "./visit.js";
import type { RequestCounts } from "./visit-recorder.js";

/** The result of `gate.health()`. */
export interface Health extends VerifierHealth {
  /** The active faults. Empty if there are none. */
  readonly problems: readonly HealthProblem[];
  /** The crawler requests since start-up, by verification and by action. */
  readonly counts: RequestCounts;
  /** `undefined` without the `redis` option. */
  readonly redis: "up" | "down" | undefined;
}

export interface HostRobots {
  /** The text that the gate serves, or that the owner should publish if it does not. */
  readonly text: string;
  /** The owner's file, unchanged. */
  readonly sourceText: string;
  readonly isServed: boolean;
  /** True in report mode with `robots: {}`, where there is no file to serve unchanged. */
  readonly isLeftToApp: boolean;
}

/** Applies the rules of one `gate.route()` to a request that the gate has allowed. */
export type ApplyRouteRules = (result: EvaluationResult) => EvaluationResult;

const USER_AGENT_HIDDEN_MESSAGE =
  'A request has the User-Agent "Amazon CloudFront". If the site is behind CloudFront, the gate cannot identify any' +
  " crawler: forward the User-Agent header in the origin request policy.";

/** The runtime and the current policy, independent of any framework. Adapters and commands pass it requests. */
export class Gate {
  readonly runtime: GateRuntime;
  #context: EvaluationContext;
  readonly #getTimestamp = createTimestampProvider();
  readonly #lifetime = new AbortController();

  /** @internal Keeps the schemas, and their library, out of the published types. */
  constructor(options: ParsedOptions) {
    this.runtime = createRuntime(options, this.#lifetime.signal);
    this.#context = this.#createContext(compilePolicy(options, this.runtime));
  }

  get policy(): CompiledPolicy {
    return this.#context.policy;
  }

  /** @internal If `options` do not compile, throws and keeps the current policy. */
  swapPolicy(options: ParsedOptions): void {
    const previousPolicy = this.policy;
    this.#context = this.#createContext(compilePolicy(options, this.runtime));
    previousPolicy[Symbol.dispose]();
    this.runtime.limiter.counters.deleteExpired();
  }

  evaluate(request: GateRequest): PendingResult {
    return evaluateRequest(this.#context, request);
  }

  /** Evaluates a crawler's request that reaches the gate a second time, perhaps rewritten. It remains one visit. */
  reevaluateRequest(previous: EvaluationResult, request: GateRequest): EvaluationResult {
    return reapplyPolicy(previous, resolveRequest(previous.policy.sites, request, false));
  }

  explain(input: ExplainInput, verdictWithoutIp?: Verdict): Promise<Explanation> {
    return explainRequest(this.#context, input, verdictWithoutIp);
  }

  getMetaTags(url: string | URL): readonly MetaTag[] {
    const { sites, isEnforcing } = this.policy;
    const { tags } = resolveRequest(sites, parseExplainInput({ url }), true).policy;
    return (isEnforcing ? tags : NO_TAGS).metaTags;
  }

  /** Evaluates a request from a log. It applies no limit, since the caller must first sort the requests by time. */
  replay(request: GateRequest, crawler: Crawler, verdict: Verdict): EvaluationResult {
    const context = { policy: this.policy, identify: () => crawler, verify: () => verdict, limiter: undefined };
    return evaluateRequest(context, request) as EvaluationResult;
  }

  /** Returns a host's robots.txt, or `undefined` if it has no `robots` option. */
  async getRobots(host: string | undefined): Promise<HostRobots | undefined> {
    const { sites, servedRobots, isEnforcing } = this.policy;
    const site = sites.getSite(host);
    const source = site.config.robots?.source;
    if (!source) return undefined;
    const text = await servedRobots.getText(site);
    const isLeftToApp = !isEnforcing && source.isAbsent;
    return { text, sourceText: source.current.file.text, isServed: site.servesRobots, isLeftToApp };
  }

  /** Validates and compiles the argument of `gate.route()`. */
  compileRouteRules(input: unknown): { readonly rules: EffectivePolicy; readonly applyRules: ApplyRouteRules } {
    const overrides = parseRouteRules(input, this.policy.catalogue);
    this.runtime.hasAutomationRoute ||= selectsAutomation(
      [...(overrides.crawlers?.keys() ?? [])],
      this.policy.catalogue,
    );
    const rules = applyOverrides(ALLOW_ALL_POLICY, overrides, { isRouteMiddleware: true });
    // The result has only the route's tags, because the adapter has already applied the others.
    const mergeRules = (policy: EffectivePolicy) => ({ ...mergeStrictest([rules, policy]), tags: rules.tags });
    const mergedPolicies = new WeakMap<EffectivePolicy, EffectivePolicy>();
    const applyRules: ApplyRouteRules = (result) => {
      const { request, site, policy } = result.resolved;
      const mergedPolicy = mergedPolicies.getOrInsertComputed(policy, mergeRules);
      return reapplyPolicy(result, createResolvedRequest(request, site, mergedPolicy));
    };
    return { rules, applyRules };
  }

  /** Calls the user's `clientIp` hook, and parses its result. */
  callClientIpHook(clientIp: () => string | undefined): { readonly address: IpAddress | undefined } {
    let ip: string | undefined;
    this.runtime.warnings.runUserHook("clientIp", () => {
      ip = clientIp();
      return ip;
    });
    return { address: parseAddress(ip) };
  }

  /** Captures the request's part of a visit. Returns `undefined` for a browser, or if there is no `logger` or `onVisit`. */
  startVisit(request: GateRequest, pendingResult: PendingResult): RequestSummary | undefined {
    const mayBeCrawler = pendingResult instanceof Promise || pendingResult.match !== undefined;
    if (!mayBeCrawler || !this.runtime.visitRecorder.hasListeners) return undefined;
    return {
      method: request.method,
      host: request.resolveHost().name,
      path: stripPathParameters(request.target.path),
      userAgent: request.getHeader("user-agent") ?? "",
      time: this.#getTimestamp(),
      startTimeMs: performance.now(),
    };
  }

  /**
   * Counts and logs a crawler's request. Call it once, when the response has ended.
   *
   * @param response Omitted by an adapter that does not see the app's response.
   */
  finishVisit(
    result: EvaluationResult,
    request: RequestSummary | undefined,
    response?: Omit<ResponseSummary, "durationMs">,
  ): void {
    const durationMs = request ? Math.round((performance.now() - request.startTimeMs) * 100) / 100 : 0;
    const responseSummary = response && { status: response.status, aborted: response.aborted, durationMs };
    this.runtime.visitRecorder.recordResult(result, request, responseSummary);
  }

  getHealth(): Health {
    // The verifier goes first, since it clears a warning that has expired.
    const verifierHealth = this.policy.verifier.getHealth();
    const proxyLists = this.policy.proxies?.rangeLists?.map((list) => ({ crawlers: [], ...list.getHealth() })) ?? [];
    const { warnings, visitRecorder, limiter } = this.runtime;
    return {
      problems: warnings.problems,
      ...verifierHealth,
      lists: [...verifierHealth.lists, ...proxyLists],
      counts: { ...visitRecorder.counts },
      redis: limiter.counters.redisStatus,
    };
  }

  close(): void {
    this.policy[Symbol.dispose]();
    this.#lifetime.abort();
  }

  #createContext(policy: CompiledPolicy): EvaluationContext {
    return {
      policy,
      identify: (request) => this.#identifyCrawler(policy, request),
      verify: (crawler, client, request) => policy.verifier.verify(crawler, client, request),
      limiter: this.runtime.limiter,
      onResolve: policy.sites.hasHosts ? (resolved) => this.#updateHostWarning(resolved) : undefined,
      loadProxyRanges:
        policy.proxies?.rangeLists &&
        ((crawler) => (policy.verifier.canVerify(crawler) ? loadProxyRanges(policy.proxies) : undefined)),
    };
  }

  #updateHostWarning({ hostConflict }: ResolvedRequest): void {
    const { warnings } = this.runtime;
    if (hostConflict) warnings.raise("CRAWLGATE_HOST_IN_DOUBT", describeHostConflict(hostConflict));
    else warnings.clear("CRAWLGATE_HOST_IN_DOUBT");
  }

  /** Identifies by the User-Agent, and by `Signature-Agent` if the User-Agent does not name an operator. */
  #identifyCrawler(
    { identify, verifier }: CompiledPolicy,
    request: GateRequest,
  ): ReturnType<EvaluationContext["identify"]> {
    const { warnings } = this.runtime;
    const userAgent = request.getHeader("user-agent");
    if (userAgent === "Amazon CloudFront") warnings.raise("CRAWLGATE_USER_AGENT_HIDDEN", USER_AGENT_HIDDEN_MESSAGE);
    const crawler = identify(userAgent);
    if (crawler && crawler.purpose !== "automation") warnings.clear("CRAWLGATE_USER_AGENT_HIDDEN");
    const mayBeSigner = (!crawler || !hasKnownOperator(crawler)) && request.getHeader("signature-agent") !== undefined;
    return mayBeSigner ? verifier.identifyBySignature(request, crawler) : crawler;
  }
}
