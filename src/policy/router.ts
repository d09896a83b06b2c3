import type { GateRequest } from "../http/request.js";
import type { RequestTarget } from "../http/target.js";
import { createLazy } from "../util/lazy.js";
import { mergeLimits } from "../util/limit.js";
import { findImageSources, IMAGE_OPTIMIZER_PATH } from "./aliases.js";
import { PathPolicyResolver } from "./path-policy.js";
import {
  ALLOW_ALL_POLICY,
  addRestrictions,
  applyOverrides,
  type EffectivePolicy,
  mergeStrictest,
  pickAccessControls,
} from "./policy.js";
import { getForwardAuthPathVariants, getPathVariants } from "./route-paths.js";
import type { RouteTable } from "./routes.js";

/** A real image URL has one source with a few interpretations. A request with more is treated as ambiguous. */
const MAX_IMAGE_SOURCES = 16;

/** Finds the policy for a request target among one site's routes. Of all its interpretations, the strictest applies. */
export class Router {
  readonly #basePolicy: EffectivePolicy;
  readonly #tables: readonly RouteTable[];
  readonly #pathResolver: PathPolicyResolver;
  readonly #getAmbiguousTargetPolicy = createLazy(() => mergeAllRoutes(this.#basePolicy, this.#tables));

  constructor(basePolicy: EffectivePolicy, tables: readonly RouteTable[]) {
    this.#basePolicy = basePolicy;
    this.#tables = tables.filter(({ routes }) => routes.length > 0);
    this.#pathResolver = new PathPolicyResolver(basePolicy, this.#tables);
  }

  /**
   * If `isNonCrawler` is true, the result may lack the rules that affect only crawlers.
   *
   * @param request Supplies the host name, which only an image optimizer's URL needs.
   */
  getPolicy(target: RequestTarget, isNonCrawler: boolean, request?: GateRequest): EffectivePolicy {
    const { path, isAmbiguous, isForwardAuth } = target;
    if (isAmbiguous) return this.#getAmbiguousTargetPolicy();
    if (!this.#passesPrefilter(path, isNonCrawler)) return this.#basePolicy;

    const variants = isForwardAuth ? getForwardAuthPathVariants(path) : getPathVariants(path);
    const policy = this.#getVariantsPolicy(variants, target, request);
    const semicolonIndex = path.indexOf(";");
    if (semicolonIndex < 0) return policy;
    // Fastify 4 ends the path at a semicolon, and Fastify 5 can. The served robots.txt does not list such URLs, so
    // only the access controls of the shorter path apply.
    const shorterVariants = getPathVariants(path.slice(0, semicolonIndex));
    const shorterPolicy = this.#getVariantsPolicy(shorterVariants, { ...target, isForwardAuth: false }, request);
    return addRestrictions(policy, pickAccessControls(shorterPolicy));
  }

  #passesPrefilter(path: string, isNonCrawler: boolean): boolean {
    for (const table of this.#tables)
      if ((isNonCrawler ? table.nonCrawlerPrefilter : table.prefilter).test(path)) return true;
    return false;
  }

  #getVariantsPolicy(
    variants: readonly string[],
    target: RequestTarget,
    request: GateRequest | undefined,
  ): EffectivePolicy {
    const policy = mergeStrictest(variants.map((path) => this.#pathResolver.getPolicy(path, target)));
    if (!variants.some((path) => IMAGE_OPTIMIZER_PATH.test(path))) return policy;
    const sourcePolicy = this.#getImageSourcePolicy(variants, target, request?.resolveHost().name);
    return sourcePolicy && sourcePolicy !== policy ? this.#addImageSourcePolicy(policy, sourcePolicy) : policy;
  }

  /** Returns the strictest policy of the images that the request asks an optimizer for, if there are any. */
  #getImageSourcePolicy(
    variants: readonly string[],
    { query, getAppPaths }: RequestTarget,
    hostName: string | undefined,
  ): EffectivePolicy | undefined {
    const policies: EffectivePolicy[] = [];
    const queue = variants.map((path) => ({ path, query }));
    let sourceCount = 0;
    for (const optimizerUrl of queue) {
      for (const source of findImageSources(optimizerUrl.path, optimizerUrl.query, hostName)) {
        if (source.isAmbiguous || ++sourceCount > MAX_IMAGE_SOURCES) return this.#getAmbiguousTargetPolicy();
        for (const path of getPathVariants(source.path)) {
          policies.push(this.#pathResolver.getPolicy(path, { ...source, getAppPaths }));
          // The source may be another optimizer's URL.
          queue.push({ path, query: source.query });
        }
      }
    }
    return policies.length > 0 ? mergeStrictest(policies) : undefined;
  }

  /** robots.txt is matched against the requested URL alone, and a route for `/_next` can still lift the site-wide limit. */
  #addImageSourcePolicy(policy: EffectivePolicy, sourcePolicy: EffectivePolicy): EffectivePolicy {
    return {
      ...mergeStrictest([policy, sourcePolicy]),
      enforcesRobots: policy.enforcesRobots,
      getLimit: (crawler) => {
        const sourceLimit = sourcePolicy.getLimit(crawler);
        const isSiteWide = sourceLimit === this.#basePolicy.getLimit(crawler);
        return mergeLimits(policy.getLimit(crawler), isSiteWide ? undefined : sourceLimit);
      },
    };
  }
}

/** Returns a policy that refuses whatever the base policy or any route refuses. */
function mergeAllRoutes(basePolicy: EffectivePolicy, tables: readonly RouteTable[]): EffectivePolicy {
  // Routes with the same paths have the same `counterKey`. They are applied in order, so that only one limit remains.
  const groups = tables.flatMap(({ routes }) => [
    ...Map.groupBy(routes, ({ scope }) => JSON.stringify(scope.routePaths?.toSorted())).values(),
  ]);
  const routePolicies = groups.map((routes) =>
    routes.reduce((policy, { overrides, scope }) => applyOverrides(policy, overrides, scope), ALLOW_ALL_POLICY),
  );
  return mergeStrictest([basePolicy, ...routePolicies]);
}
