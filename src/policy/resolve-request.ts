import type { ResolvedHost } from "../http/hosts.js";
import type { GateRequest } from "../http/request.js";
import { ROBOTS_PATH } from "../robots/robots.js";
import { ALLOW_ALL_POLICY, type EffectivePolicy, mergeStrictest, pickAccessControls } from "./policy.js";
import type { Site } from "./site.js";
import type { Sites } from "./sites.js";

/** A request with its host's site, and the effective policy for its path. */
export interface ResolvedRequest {
  readonly request: GateRequest;
  readonly site: Site;
  readonly policy: EffectivePolicy;
  readonly isRobotsFile: boolean;
  /** True for a certificate authority's HTTP-01 validation request, which no rule refuses and no limit counts. */
  readonly isAcmeChallenge: boolean;
  /** Set if the request names several hosts, and they have different rules. */
  readonly hostConflict?: ResolvedHost;
}

/** A token, or a file name with which a client tests the directory. The raw path is tested, so no other path can match by its spelling. */
const ACME_CHALLENGE_PATH = /^\/\.well-known\/acme-challenge\/[\w-][\w.=~-]*$/;

const PRIVATE_CACHE_POLICY: EffectivePolicy = { ...ALLOW_ALL_POLICY, privateCache: true };

/** Has no side effects. With `isNonCrawler`, the policy may omit rules that apply only to crawlers. */
export function resolveRequest(sites: Sites, request: GateRequest, isNonCrawler: boolean): ResolvedRequest {
  const host = sites.hasHosts ? request.resolveHost() : undefined;
  const site = host ? sites.getSite(host.name) : sites.defaultSite;
  const policy = getEffectivePolicy(site, request, isNonCrawler);
  const resolved = createResolvedRequest(request, site, policy);
  if (!host?.otherNames.length) return resolved;

  const getOtherPolicies = (names: readonly string[]) =>
    names
      .map((name) => sites.getSite(name))
      .filter((otherSite) => otherSite !== site)
      .map((otherSite) => getEffectivePolicy(otherSite, request, isNonCrawler));
  // The app may serve any of the names, so a visitor's header must not lift verifiedOnly.
  const restrictions = getOtherPolicies(host.otherNames).map(pickAccessControls);
  if (restrictions.length === 0) return resolved;
  // A shared cache must not store one host's tags, robots.txt or response to a crawler under another host's name.
  const dependsOnHostChoice = getOtherPolicies(host.overriddenNames).some(
    ({ tags }) => !isNonCrawler || resolved.isRobotsFile || tags.meta !== policy.tags.meta,
  );
  if (dependsOnHostChoice) restrictions.push(PRIVATE_CACHE_POLICY);
  return { ...createResolvedRequest(request, site, mergeStrictest([policy, ...restrictions])), hostConflict: host };
}

export function createResolvedRequest(request: GateRequest, site: Site, policy: EffectivePolicy): ResolvedRequest {
  const { path, query, isAmbiguous } = request.target;
  if (ACME_CHALLENGE_PATH.test(path) && !query && !isAmbiguous && isGetOrHead(request)) {
    const exemptPolicy = { ...policy, getLimit: ALLOW_ALL_POLICY.getLimit };
    // Under `verifiedOnly` the adapter filters the response, which may be a catch-all handler's. Forward auth cannot.
    const isAcmeChallenge = !(policy.verifiedOnly && request.target.isForwardAuth);
    return { request, site, policy: exemptPolicy, isRobotsFile: false, isAcmeChallenge };
  }
  const isRobotsRequest = path === ROBOTS_PATH && !isAmbiguous && isGetOrHead(request);
  // No crawler adds a query to robots.txt, and an app's catch-all could read a query as the name of a verifiedOnly document.
  const isRobotsFile = isRobotsRequest && !(policy.verifiedOnly && query && !site.servesRobots);
  return { request, site, policy, isRobotsFile, isAcmeChallenge: false };
}

export function isGetOrHead({ method }: GateRequest): boolean {
  return method === "GET" || method === "HEAD";
}

function getEffectivePolicy(site: Site, request: GateRequest, isNonCrawler: boolean): EffectivePolicy {
  const { target, alternateTarget } = request;
  const policy = site.getPolicy(target, isNonCrawler, request);
  const alternatePolicy = alternateTarget && site.getPolicy(alternateTarget, isNonCrawler, request);
  // If no route matches `alternateTarget`, the site's base policy must not override a route that matches `target`.
  const hasAlternateRoute = alternatePolicy && alternatePolicy !== policy && alternatePolicy !== site.config.basePolicy;
  return hasAlternateRoute ? mergeStrictest([policy, alternatePolicy]) : policy;
}
