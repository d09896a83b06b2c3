import { STATUS_CODES } from "node:http";
import type { Crawler, Purpose } from "../crawlers/crawler.js";
import type { Client } from "../http/client-ip.js";
import type { IpAddress } from "../http/ip-address.js";
import type { ReleaseSlot } from "../limits/concurrency.js";
import { type Decision, isRefusal, type Reason } from "../policy/decision.js";
import { requiresPrivateCache } from "../policy/policy.js";
import type { ResolvedRequest } from "../policy/resolve-request.js";
import { NO_TAGS } from "../policy/tags.js";
import type { Verdict, Verification } from "../verify/verdict.js";
import type { CompiledPolicy } from "./compiled-policy.js";
import type { HeaderChanges } from "./response-headers.js";

/** The crawler that a request claims to be, and the result of verifying that claim: the value of `req.crawler`. */
export interface Identity {
  /** The crawler's id in the catalogue, or `"unlisted"`. */
  readonly id: string;
  readonly operator: string;
  readonly purpose: Purpose;
  /** The client's IP address, if it has a valid one. */
  readonly ip: string | undefined;
  readonly verification: Verification;
  /** The reason for `verification`, as text that may change between releases. */
  readonly evidence: string;
  /** The forward-confirmed DNS name, if DNS verified the crawler. */
  readonly hostname?: string;
  /** The name in an `unlisted` bot's User-Agent. */
  readonly token?: string;
}

export type Mutable<Type> = { -readonly [Key in keyof Type]: Type[Key] };

/** The output of the identify and verify steps. The app gets only `identity`, so it cannot alter what the gate relies on. */
export interface CrawlerMatch {
  readonly crawler: Crawler;
  readonly verdict: Verdict;
  readonly address: IpAddress | undefined;
  readonly identity: Identity;
}

/** Everything that an adapter needs to handle a request. It is immutable; further rules produce a new one. */
export interface EvaluationResult extends HeaderChanges {
  /** The policy that the request started with, which it keeps if the gate's is swapped. */
  readonly policy: CompiledPolicy;
  readonly resolved: ResolvedRequest;
  /** `undefined` if the request is not from a crawler. */
  readonly match: CrawlerMatch | undefined;
  readonly decision: Decision;
  /** Set if the gate responds instead of the app: a refusal, or robots.txt. */
  readonly response: GateResponse | undefined;
  /** True if the app handles /robots.txt or an ACME challenge under `verifiedOnly`, where a catch-all could send a protected page. */
  readonly filtersRobotsResponse: boolean;
  /** Set under a `concurrency` limit. The adapter calls it when the response has ended. */
  readonly releaseSlot: ReleaseSlot | undefined;
  /** Set for a robots.txt request whose verification is pending. It resolves to the result to record. */
  readonly finalResult?: Promise<EvaluationResult>;
}

/** A promise while the evaluation waits for a signer's keys, a verdict or Redis. */
export type PendingResult = EvaluationResult | Promise<EvaluationResult>;

/** A plain-text response. */
export interface GateResponse {
  readonly status: number;
  readonly headers: Readonly<Record<string, string>>;
  /** A promise while robots.txt is being generated. */
  readonly body: string | Promise<string>;
}

/** The rule and the evidence appear only in the log, since they would tell an impostor what to change. */
const REFUSAL_MESSAGES: Partial<Record<Reason, string>> = {
  spoofed: "This address does not belong to the crawler that the User-Agent names.",
  inconclusive: "This crawler could not be verified.",
  dnsFailed: "This crawler could not be verified just now.",
  verifiedOnly: "This page is for verified crawlers only.",
  crawlers: "This crawler may not fetch this page.",
  robots: "robots.txt disallows this page.",
  limits: "This crawler is over its limit.",
  tooLong: "The URL is too long.",
};

export function createCrawlerMatch(crawler: Crawler, verdict: Verdict, { address }: Client): CrawlerMatch {
  const { id, operator, purpose, token } = crawler;
  const { verification, evidence, hostname } = verdict;
  const identity: Mutable<Identity> = {
    id,
    operator,
    purpose,
    ip: address?.text,
    verification,
    evidence,
  };
  if (hostname) identity.hostname = hostname;
  if (purpose === "unlisted") identity.token = token;
  return { crawler, verdict, address, identity };
}

/** Derives the header changes and the response from a decision. */
export function createEvaluationResult(
  policy: CompiledPolicy,
  resolved: ResolvedRequest,
  match: CrawlerMatch | undefined,
  decision: Decision,
  releaseSlot?: ReleaseSlot,
): EvaluationResult {
  const { site, isRobotsFile, policy: effectivePolicy } = resolved;
  let caching: HeaderChanges["caching"];
  let response: GateResponse | undefined;
  if (isRefusal(decision)) {
    // A shared cache must never serve a crawler's refusal to a browser.
    caching = "no-store";
    response = createRefusalResponse(decision);
  } else {
    if (requiresPrivateCache(effectivePolicy, match?.verdict.verification === "verified")) caching = "private";
    if (isRobotsFile && site.servesRobots)
      response = { status: 200, headers: {}, body: policy.servedRobots.getText(site) };
  }
  const tags = policy.isEnforcing ? effectivePolicy.tags : NO_TAGS;
  const filtersRobotsResponse =
    (isRobotsFile || resolved.isAcmeChallenge) && !response && effectivePolicy.verifiedOnly !== undefined;
  return { policy, resolved, match, decision, tags, caching, response, filtersRobotsResponse, releaseSlot };
}

function createRefusalResponse({ status = 403, reason, retryAfter }: Decision): GateResponse {
  const body = `${status} ${STATUS_CODES[status]}. ${REFUSAL_MESSAGES[reason]}\n`;
  return { status, headers: retryAfter === undefined ? {} : { "Retry-After": String(retryAfter) }, body };
}
