// Simulated crawler requests: the User-Agent of a crawler, and the gate's decision if the request were genuine.
import { type Crawler, getUserAgentNames, NO_USER_AGENT_ID } from "../crawlers/crawler.js";
import type { Explanation } from "../gate/explain.js";
import type { Gate } from "../gate/gate.js";
import { parseTarget, type RequestTarget } from "../http/target.js";
import type { EffectivePolicy } from "../policy/policy.js";
import { type Directives, parseRobotsTagHeader } from "../policy/tags.js";
import type { RobotsRule } from "../robots/read.js";
import { Robots } from "../robots/robots.js";
import { createOptionError, suggestName } from "../util/option-error.js";
import type { Verdict } from "../verify/verdict.js";

export const BROWSER_USER_AGENT =
  "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/140.0.0.0 Safari/537.36";

const ASSUMED_VERIFIED: Verdict = { verification: "verified", evidence: "assumed; give --ip to check an address" };
const UNVERIFIABLE: Verdict = {
  verification: "unverifiable",
  evidence: "no enabled verification method supports this crawler",
};

export function createUserAgent(crawler: Crawler): string {
  if (crawler.id === NO_USER_AGENT_ID) return "";
  const product = `${getUserAgentNames(crawler)[0]?.replace("*", "")}/1.0`;
  return crawler.purpose === "automation" ? product : `Mozilla/5.0 (compatible; ${product})`;
}

/** Returns the User-Agent for `--as`, whose `value` is an id or a User-Agent. Throws for an unknown id. */
export function parseCrawlerFlag(gate: Gate, value: string): string {
  const { catalogue, identify } = gate.policy;
  const id = value.toLowerCase();
  const entry = catalogue.get(id);
  if (entry?.robotsOnly) {
    const problem = 'is a token for robots.txt only, and sends no requests. "crawlgate robots" shows its rules';
    throw createOptionError("--as", value, problem);
  }
  if (entry) return createUserAgent(entry);
  if (id === "unlisted") return "ExampleBot/1.0";

  const crawler = identify(value);
  if (/[\s/]/.test(value) || (crawler && crawler.purpose !== "unlisted")) return value;
  // "gooblebot" could be an unlisted bot's whole User-Agent, but is more likely a typo.
  const suggestion = suggestName(value, [...catalogue.keys()], "");
  if (crawler && !suggestion) return value;
  const fix = suggestion || "Give an id, such as amazonbot, or a whole User-Agent";
  throw createOptionError("--as", value, `is not a known crawler. ${fix}`);
}

/** Explains a request. Without `ip`, the crawler gets the best verdict that a genuine request can, and nothing is looked up. */
export function simulateRequest(gate: Gate, url: string | URL, userAgent: string, ip?: string): Promise<Explanation> {
  const crawler = gate.policy.identify(userAgent);
  const verdict = crawler && gate.policy.verifier.canVerify(crawler) ? ASSUMED_VERIFIED : UNVERIFIABLE;
  return gate.explain({ url, userAgent, ip }, verdict);
}

/** Returns undefined if `url` is a path. */
export function getHostname(url: string | URL): string | undefined {
  return URL.parse(url)?.hostname;
}

export function getUrlPolicy(gate: Gate, url: string | URL): EffectivePolicy {
  return gate.policy.sites.getSite(getHostname(url)).getPolicy(parseUrlTarget(url));
}

/** A client sends no fragment. */
function parseUrlTarget(url: string | URL): RequestTarget {
  return parseTarget(String(url).split("#", 1)[0] as string);
}

/** The X-Robots-Tag directives that the gate adds at `url`. They are the same for every client. */
export async function getDirectives(gate: Gate, url: string | URL): Promise<Directives> {
  const { headers } = await simulateRequest(gate, url, BROWSER_USER_AGENT);
  return parseRobotsTagHeader([headers["X-Robots-Tag"] ?? []].flat());
}

/** Returns the scope, `crawlerId` or `*`, that has `directive`. Case and spaces are ignored. */
export function findDirectiveScope(directives: Directives, crawlerId: string, directive: string): string | undefined {
  const normalizeDirective = (text: string) => text.replaceAll(" ", "").toLowerCase();
  return [crawlerId, "*"].find((scope) =>
    directives.get(scope)?.map(normalizeDirective).includes(normalizeDirective(directive)),
  );
}

/** The robots.txt that crawlers get for a host. */
export interface PublishedRobots {
  readonly robots: Robots;
  /** False if the app serves the owner's file itself, without the policy's groups. */
  readonly isServedByGate: boolean;
}

/** Returns undefined if the host has no `robots` option. */
export async function getPublishedRobots(gate: Gate, host: string | undefined): Promise<PublishedRobots | undefined> {
  const file = await gate.getRobots(host);
  return file && { robots: new Robots(file.isServed ? file.text : file.sourceText), isServedByGate: file.isServed };
}

/** The rule that disallows `url` (a path or a full URL) for a crawler, or for the groups of a lower-case token. */
export function findDisallowRule(robots: Robots, agent: Crawler | string, url: string | URL): RobotsRule | undefined {
  const { path, query } = parseUrlTarget(url);
  const rules = typeof agent === "string" ? robots.getTokenRules(agent) : robots.getCrawlerRules(agent);
  const rule = rules.matchPath(path + query);
  return rule?.allow ? undefined : rule;
}

/** True if a rule of the policy refuses the genuine `crawler`, and `robots` does not tell it so. */
export function isUnpublishedRefusal({ reason }: Explanation, robots: Robots, crawler: Crawler, url: string): boolean {
  return (reason === "crawlers" || reason === "verifiedOnly") && !findDisallowRule(robots, crawler, url);
}
