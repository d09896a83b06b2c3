import { setMaxListeners } from "node:events";
import { listRuleLevels, listSiteOptions } from "../config/levels.js";
import type { ParsedOptions } from "../config/schema.js";
import { selectsAutomation } from "../crawlers/catalogue.js";
import type { Catalogue, Crawler } from "../crawlers/crawler.js";
import { createIdentify, type Identify } from "../crawlers/identify.js";
import { createHostSettings, type HostSettings } from "../http/hosts.js";
import { createTrustedProxies, type TrustedProxies } from "../http/trusted-proxies.js";
import { Sites } from "../policy/sites.js";
import { indexCrawlersByToken } from "../robots/tokens.js";
import { ServedRobots } from "../robots-generator/served-robots.js";
import { openProxyRangeList } from "../verify/proxy-ranges.js";
import { Verifier } from "../verify/verifier.js";
import type { GateRuntime } from "./runtime.js";

/** One set of options, compiled. It is immutable, and a request keeps the one that it started with. */
export interface CompiledPolicy extends Disposable {
  /** False for `mode: "report"`. */
  readonly isEnforcing: boolean;
  readonly catalogue: Catalogue;
  readonly identify: Identify;
  readonly sites: Sites;
  readonly servedRobots: ServedRobots;
  readonly verifier: Verifier;
  /** The `trustProxy` option. */
  readonly proxies: TrustedProxies | undefined;
  readonly hostSettings: HostSettings;
  /** True if any level has a `robotsTag`. */
  readonly hasTags: boolean;
  /** True if the gate answers /robots.txt for any host. */
  readonly servesRobots: boolean;
}

/** Throws if a file that `options` names cannot be used. Disposing the policy releases its share of `runtime.resources`. */
export function compilePolicy(options: ParsedOptions, runtime: GateRuntime): CompiledPolicy {
  const { catalogue, trustProxy } = options;
  const lifetime = new AbortController();
  const { signal } = lifetime;
  // Each download and each watched file may add a listener.
  setMaxListeners(0, signal);
  const isEnforcing = options.mode !== "report";
  const levels = listRuleLevels(options).map(([, rules]) => rules);
  const selectors = [
    ...levels.flatMap(({ crawlers, limits }) =>
      [crawlers, limits].flatMap((rules) => (rules ? [...rules.keys()] : [])),
    ),
    ...listSiteOptions(options).flatMap(({ robots }) => (robots ? (robots.inheritWildcard ?? []) : [])),
  ];
  const namesAutomation = selectsAutomation(selectors, catalogue);
  const identify = createIdentify(catalogue.values(), () => namesAutomation || runtime.hasAutomationRoute);
  const context = {
    ...runtime,
    signal,
    catalogue,
    identify,
    isEnforcing,
    crawlersByToken: indexCrawlersByToken(catalogue),
  };
  try {
    const sites = new Sites(options, context, () => void servedRobots.generateInBackground());
    const verifier = new Verifier(options, context);
    const canVerify = (crawler: Crawler) => verifier.canVerify(crawler);
    const servedRobots: ServedRobots = new ServedRobots(sites, { ...context, canVerify });
    void servedRobots.generateInBackground();
    return {
      isEnforcing,
      catalogue,
      identify,
      sites,
      servedRobots,
      verifier,
      proxies:
        trustProxy &&
        createTrustedProxies(trustProxy, (location) =>
          openProxyRangeList(location, context, runtime.dnsCache.timeoutMs),
        ),
      hostSettings: createHostSettings(
        options.hosts?.keys() ?? [],
        options.verify?.signatures?.hostnames ?? [],
        options.trustForwardedHost === true,
      ),
      hasTags: levels.some(({ robotsTag }) => robotsTag),
      servesRobots: sites.all.some((site) => site.servesRobots),
      [Symbol.dispose]: () => lifetime.abort(),
    };
  } catch (error) {
    // Releases the files that were opened before the invalid one.
    lifetime.abort();
    throw error;
  }
}
