import type { Crawler } from "../crawlers/crawler.js";
import type { Client } from "../http/client-ip.js";
import { type GateRequest, IncomingRequest } from "../http/request.js";
import {
  type AddressTrustIssue,
  createNonPublicIssue,
  createRelayIssue,
  TRUST_ISSUE_CODES,
} from "../http/trust-issues.js";
import type { Clock } from "../util/clock.js";
import type { Warnings } from "../util/warnings.js";
import { MissingHeaderBreaker, NeverVerifiedBreaker } from "./proxy-breakers.js";
import type { Verdict } from "./verdict.js";

/**
 * Turns a verdict into `unknown` when it depends on a client IP that cannot be trusted. It lives in the runtime, across policy updates.
 * Only an `IncomingRequest` updates or consults the circuit breakers, so `gate.explain()`, log lines and commands do neither.
 */
export class ClientTrust {
  readonly #warnings: Warnings;
  readonly #neverVerifiedBreaker = new NeverVerifiedBreaker();
  readonly #missingHeaderBreaker: MissingHeaderBreaker;

  constructor(warnings: Warnings, clock: Clock) {
    this.#warnings = warnings;
    this.#missingHeaderBreaker = new MissingHeaderBreaker(clock);
  }

  /** Returns why an IP match must not verify `crawler`, if it must not. It has no side effects, and may run several times per request. */
  findMatchIssue(crawler: Crawler, client: Client, request: GateRequest | undefined): AddressTrustIssue | undefined {
    if (client.spoofingIssue) return client.spoofingIssue;
    if (client.relayedAddress && crawler.sharesIpWithRelays) return createRelayIssue(client.relayedAddress);
    return request instanceof IncomingRequest ? this.#missingHeaderBreaker.findIssue(client) : undefined;
  }

  /** Returns `verdict`, or `unknown` with a warning. Runs once per verification, so it must not allocate for a trusted match. */
  reviewVerdict(verdict: Verdict, crawler: Crawler, client: Client, request: GateRequest | undefined): Verdict {
    if (!verdict.dependsOnClientIp) return verdict;
    const issue = this.#findIssue(verdict, crawler, client, request);
    if (issue) this.#raiseWarning(issue, crawler);
    const reviewed: Verdict = issue
      ? { verification: "unknown", evidence: issue.evidence, dependsOnClientIp: true }
      : verdict;
    if (request instanceof IncomingRequest) this.#recordVerdict(reviewed, crawler, client);
    return reviewed;
  }

  #findIssue(
    verdict: Verdict,
    crawler: Crawler,
    client: Client,
    request: GateRequest | undefined,
  ): AddressTrustIssue | undefined {
    if (verdict.verification === "verified") return this.findMatchIssue(crawler, client, request);
    if (verdict.isClientIpUnusable) return client.proxyIssue ?? createNonPublicIssue(client.address);
    if (verdict.verification !== "spoofed" && !verdict.isRetryable) return undefined;
    return (
      client.proxyIssue ??
      (request instanceof IncomingRequest ? this.#neverVerifiedBreaker.findIssue(client) : undefined)
    );
  }

  #recordVerdict({ verification }: Verdict, crawler: Crawler, { headerlessProxy }: Client): void {
    if (verification === "verified") {
      this.#neverVerifiedBreaker.recordIpMatch();
      // A crawler's own IP has reached the gate, so the proxy configuration is correct.
      for (const code of TRUST_ISSUE_CODES) this.#warnings.clear(code);
      if (!this.#missingHeaderBreaker.isOpen()) this.#warnings.clear("CRAWLGATE_FORWARDED_FOR_MISSING");
    } else if (verification === "spoofed") {
      this.#neverVerifiedBreaker.recordSpoofed(crawler);
    } else if (headerlessProxy) {
      const issue = this.#missingHeaderBreaker.recordHeaderlessClaim(headerlessProxy);
      if (issue) this.#raiseWarning(issue, crawler);
    }
  }

  #raiseWarning({ code, evidence, describeFix }: AddressTrustIssue, { token }: Crawler): void {
    if (this.#warnings.isActive(code)) return;
    this.#warnings.raise(
      code,
      `A request that claims to be ${token} counts as "unknown": ${evidence}. ${describeFix()}`,
    );
  }
}
