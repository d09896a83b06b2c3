// Sends requests that the policy refuses, to find out whether the gate sees them.
import { randomUUID } from "node:crypto";
import type { Crawler } from "../../crawlers/crawler.js";
import { BROWSER_USER_AGENT, createUserAgent } from "../simulate.js";
import type { ProbeResult } from "./check-report.js";
import type { ExpectedPolicy, ExpectedRefusal } from "./expected-policy.js";
import { PLACEHOLDER } from "./robots-checks.js";
import { isSuccess, type SiteClient, type SiteResponse } from "./site-client.js";

export interface ProbeContext {
  readonly client: SiteClient;
  readonly policy: ExpectedPolicy;
  /** The crawlers to send requests as, the preferred ones first. */
  readonly crawlers: readonly Crawler[];
}

interface RefusedClient extends ExpectedRefusal {
  /** Undefined for a browser. */
  readonly crawler: Crawler | undefined;
}

export interface AccessProbe {
  readonly result: ProbeResult;
  /** The gate's refusal, if there was one. */
  readonly refusal?: SiteResponse;
  /** The probed URL, if the gate refuses a browser there too. */
  readonly verifiedOnlyUrl?: URL | undefined;
}

const MAX_REDIRECTS = 5;
const BYPASS_FIX =
  'Proxy this path to the app and mount the gate before its handler, or put the gate in the proxy with "crawlgate serve".' +
  ' With nginx\'s auth_request, remove "return", "satisfy any" and "auth_request off" from the location, and check that the service is up.';
const CACHE_FIX =
  'Run the gate in front of the cache with "crawlgate serve", or set privateCache: true on this route and make the cache obey Cache-Control.' +
  " Then purge the cache.";

/** Requests `url` as a browser. It follows redirects on the same host only, and none that is the gate's refusal. */
export async function fetchPage(client: SiteClient, url: URL, policy?: ExpectedPolicy): Promise<SiteResponse> {
  let response = await client.get(url, BROWSER_USER_AGENT);
  for (let redirectCount = 0; redirectCount < MAX_REDIRECTS; redirectCount++) {
    const { location } = response;
    if (location?.host !== url.host || !/^https?:$/.test(location.protocol)) break;
    if (isGateRefusal(response) && (await policy?.findRefusal(response.url, undefined))) break;
    response = await client.get(location, BROWSER_USER_AGENT);
  }
  return response;
}

/** The gate puts `no-store` on every refusal, even one from `onRefuse`. A proxy's own error page has none. */
export function isGateRefusal(response: SiteResponse): boolean {
  return !isSuccess(response) && (response.status < 500 || response.status === 503) && hasNoStore(response);
}

/** Adds a query parameter that no cache has seen, and under which no visitor will find the response. */
export function addCacheBuster(url: URL): URL {
  return new URL(`${url.search ? `${url.search}&` : "?"}${PLACEHOLDER}=${randomUUID()}`, url);
}

/** `page` is a browser's response, so a shared cache already holds the page if it stores it at all. */
export async function probeAccess(context: ProbeContext, page: SiteResponse): Promise<AccessProbe> {
  const { client, policy, crawlers } = context;
  const { url } = page;
  const skipProbe = (cause: string) => ({ result: { untested: `whether ${url} passes through the gate: ${cause}.` } });
  if (page.location && !isGateRefusal(page))
    return skipProbe(`it redirects to ${page.location}, which was not requested`);

  const refused = await findRefusedClient(context, url);
  // If the policy refuses nobody by name, an impostor's refusal still proves the gate. Its success proves nothing: its verification may be `unknown`.
  const crawler = refused ? refused.crawler : crawlers[0];
  const name = crawler?.token ?? "a browser";
  const userAgent = crawler ? createUserAgent(crawler) : BROWSER_USER_AGENT;
  const response = await client.get(url, userAgent);
  // An app may send `no-store` with its own errors and redirects, but then sends the same status to every client.
  const isSpecificToClient = crawler ? response.status !== page.status : policy.mayHaveRefusalHook;
  if (isGateRefusal(response) && (response.status === 403 || isSpecificToClient))
    return {
      result: { passed: `${url} refuses ${name} (${response.status}), and no cache answers for the gate.` },
      refusal: response,
      verifiedOnlyUrl: isGateRefusal(page) ? url : undefined,
    };
  if (!refused)
    return skipProbe(
      "no rule that is known to be enforced refuses a crawler there. Check a URL that the policy blocks",
    );
  if (!isSuccess(response))
    return skipProbe(
      `${name} got ${response.status}, which is not the gate's refusal. Check the URL of a page or file that exists there`,
    );
  if (hasNoStore(response) && policy.mayHaveRefusalHook)
    return skipProbe(`${name} got ${response.status} with no-store, which may come from onRefuse`);

  const uncachedUrl = addCacheBuster(url);
  const uncached = (await policy.findRefusal(uncachedUrl, crawler))
    ? await client.get(uncachedUrl, userAgent)
    : response;
  const summary = `${name} got ${response.status}, although ${refused.rule} refuses it`;
  const source = url.href;
  if (isGateRefusal(uncached) || (refused.isEnforced && isCacheHit(uncached)))
    return {
      result: {
        source,
        code: "cache-bypasses-gate",
        message: `A cache serves its copy without asking the gate: ${summary}.`,
        fix: CACHE_FIX,
      },
    };
  if (!refused.isEnforced)
    return skipProbe(
      `${summary}. Report mode and enforceRobots: false allow that, so run the check with the site's config`,
    );
  const message = `The page bypasses the gate, or comes from a cache that ignores the query: ${summary}.`;
  return { result: { source, code: "gate-bypassed", message, fix: BYPASS_FIX } };
}

/** Prefers a browser, and then a crawler whose refusal is known to be enforced. */
async function findRefusedClient({ policy, crawlers }: ProbeContext, url: URL): Promise<RefusedClient | undefined> {
  let advisory: RefusedClient | undefined;
  for (const crawler of [undefined, ...crawlers]) {
    const refusal = await policy.findRefusal(url, crawler);
    if (refusal?.isEnforced) return { ...refusal, crawler };
    advisory ??= refusal && { ...refusal, crawler };
  }
  return advisory;
}

function hasNoStore({ headers }: SiteResponse): boolean {
  return /\bno-store\b/i.test(headers["cache-control"] ?? "");
}

/** Reads Cache-Status (RFC 9211) and vendors' equivalents, such as X-Cache and CF-Cache-Status. */
function isCacheHit({ headers }: SiteResponse): boolean {
  return Object.entries(headers).some(([name, value]) => name.includes("cache") && /\bhit\b/i.test(String(value)));
}
