export const PURPOSES = [
  "training",
  "search",
  "user",
  "ads",
  "preview",
  "seo",
  "feed",
  "monitor",
  "archive",
  "other",
  "automation",
  "unlisted",
] as const;

/** Why a crawler fetches pages. Each purpose is also a selector in `crawlers` and `limits`. */
export type Purpose = (typeof PURPOSES)[number];

/**
 * One entry of the catalogue: how a crawler is identified, matched in robots.txt and verified.
 *
 * @example
 * { id: "examplebot", token: "ExampleBot", operator: "Example", purpose: "search", dnsSuffixes: ["crawl.example.com"] }
 */
export interface Crawler {
  /** The lower-case identifier that options and logs use. */
  readonly id: string;
  /** The product token for `User-agent` lines in robots.txt, as the operator spells it. */
  readonly token: string;
  /** The name or names in the User-Agent header; defaults to `token`. A trailing `*` allows a suffix that starts with `-` or `_`. */
  readonly name?: string | readonly string[];
  /** True if a phone or an app has the same name. It then matches only in a User-Agent with other signs of a bot, such as a URL. */
  readonly nameIsCommon?: boolean;
  /** The organization that runs the crawler. */
  readonly operator: string;
  readonly purpose: Purpose;
  /** True if the crawler supplies an AI assistant's answers. The selector `answers` then matches it. */
  readonly answers?: boolean;
  /** The id of the crawler of which this one is an alternative spelling or a subtype. Rules for that id apply to this one too. */
  readonly variantOf?: string;
  /** The URL of the operator's documentation. */
  readonly page?: string;
  /** True for a token that appears only in robots.txt and never in a request, such as Google-Extended. */
  readonly robotsOnly?: boolean;
  /** Tokens whose robots.txt groups apply when no group names `token`, in order of precedence. `*` comes after them. */
  readonly fallbacks?: readonly string[];
  /** True if the gate does not enforce the `User-agent: *` group on this crawler. */
  readonly ignoresWildcard?: boolean;
  /** With `ignoresWildcard`: the operator documents that the crawler ignores `*`, so the served robots.txt does not copy those rules to it. */
  readonly neverObeysWildcard?: boolean;
  /** True if the crawler ignores `Crawl-delay`. `crawlgate check` then reports such a line in its group. */
  readonly ignoresCrawlDelay?: boolean;
  /** A forward-confirmed reverse DNS name under one of these domains verifies a request. `proxy-*.example.com` also constrains the first label. */
  readonly dnsSuffixes?: readonly string[];
  /** True if every genuine IP address has a name under `dnsSuffixes`, so that a DNS mismatch alone gives `spoofed`. */
  readonly dnsIsFinal?: boolean;
  /** True if the operator's reverse DNS names may lack a forward record, so that a missing one does not give `spoofed`. */
  readonly forwardIsOptional?: boolean;
  /** The operator's IP list: its URL, the addresses and ranges themselves, or a file that contains them. */
  readonly ipList?: string | readonly string[] | { readonly file: string };
  /** The origins or key set URLs that the crawler sends in `Signature-Agent`, and whose keys verify its signatures. */
  readonly signatureAgents?: readonly string[];
  /** True if some genuine requests match neither `dnsSuffixes` nor `ipList`. The crawler is then never `spoofed`. */
  readonly partialCoverage?: boolean;
  /** True if its IP addresses also relay other clients' requests. A forwarding header that names another public IP then voids an IP match. */
  readonly sharesIpWithRelays?: boolean;
}

/** Crawlers by id. */
export type Catalogue = ReadonlyMap<string, Crawler>;

/** The `operator` of software that anyone can run, such as Scrapy or curl. */
export const ANY_OPERATOR = "whoever runs it";

/** The id of the `automation` entry for a request whose User-Agent is missing or empty. */
export const NO_USER_AGENT_ID = "no-user-agent";

/** Ends the User-Agent of each request of `crawlgate check`, so that `crawlgate report` does not count it as a crawler's. */
export const PROBE_SUFFIX = " crawlgate-check";
/** The selectors that are neither an id nor a purpose. */
export const OTHER_SELECTORS = ["answers", "*"] as const;

/** Whether the crawler's name identifies the sender. It does not for an unlisted bot, or for software that anyone can run. */
export function hasKnownOperator({ purpose, operator }: Crawler): boolean {
  return purpose !== "unlisted" && operator !== ANY_OPERATOR;
}

/** Creates the entry for a self-declared bot that is not in the catalogue. Clients choose the token, so never use the object as a cache key. */
export function createUnlistedCrawler(token: string): Crawler {
  return { id: "unlisted", token, operator: "unknown", purpose: "unlisted", ignoresWildcard: true };
}

/** Returns the names under which a crawler appears in a User-Agent. */
export function getUserAgentNames({ name, token }: Crawler): string[] {
  return [name ?? token].flat();
}

/**
 * Returns the lower-case tokens of the robots.txt groups that can apply to a crawler, in order of precedence.
 * robots.txt parsers end a token at a space or a dot, so `Sogou web spider` gives `sogou`.
 */
export function getGroupTokens({ token, fallbacks = [], ignoresWildcard }: Crawler): string[] {
  const tokens = [token, ...fallbacks].map((name) => name.replace(/[ .].*/, "").toLowerCase());
  return ignoresWildcard ? tokens : [...tokens, "*"];
}

/**
 * Whether the selector `*` skips this crawler, so that only its id or purpose matches it. A site that blocks `*`
 * does not mean to block its uptime monitor, its subscribers' feed readers, a webhook or an API client.
 */
export function requiresExplicitSelector({ purpose }: Crawler): boolean {
  return purpose === "feed" || purpose === "monitor" || purpose === "automation" || purpose === "unlisted";
}

/** Returns the selectors that match a crawler, in order of precedence: its id, `variantOf`, `answers`, its purpose, `*`. */
export function getSelectors(crawler: Crawler): string[] {
  const selectors = [crawler.id];
  if (crawler.variantOf) selectors.push(crawler.variantOf);
  if (crawler.answers) selectors.push("answers");
  if (crawler.purpose !== crawler.id) selectors.push(crawler.purpose);
  if (!requiresExplicitSelector(crawler)) selectors.push("*");
  return selectors;
}

/** Returns the key of `valuesBySelector` that applies to a crawler: the first of `getSelectors(crawler)` that it has. */
export function findSelector(crawler: Crawler, valuesBySelector: ReadonlyMap<string, unknown>): string | undefined {
  return getSelectors(crawler).find((selector) => valuesBySelector.has(selector));
}

/** Whether `ids` includes the crawler's `id` or its `variantOf`. */
export function isIncludedById({ id, variantOf }: Crawler, ids: readonly string[]): boolean {
  return ids.includes(id) || (variantOf !== undefined && ids.includes(variantOf));
}
