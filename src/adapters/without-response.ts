// For the adapters that never see the app's response: forward auth and Next.js's proxy.js.

import { listRuleLevels } from "../config/levels.js";
import type { ParsedOptions } from "../config/schema.js";
import type { EvaluationResult, GateResponse } from "../gate/evaluation-result.js";
import { createOptionError } from "../util/option-error.js";
import type { Warnings } from "../util/warnings.js";

/** Throws for the first limit that has `concurrency`. */
export function rejectConcurrency(options: ParsedOptions, adapterName: string): void {
  for (const [optionPath, { limits }] of listRuleLevels(options)) {
    for (const [selector, limit] of limits || []) {
      if (!limit || limit.concurrency === undefined) continue;
      const problem = `is not supported by ${adapterName}, which never sees a response end. Use { requests, seconds }`;
      throw createOptionError(`${optionPath}limits.${selector}.concurrency`, limit.concurrency, problem);
    }
  }
}

/**
 * Returns the response that the gate sends instead of the app, if any. Under `verifiedOnly` the app must not answer
 * /robots.txt or an ACME challenge: a catch-all could send a protected page, and no filter would see it.
 */
export function getOwnResponse(
  { response, filtersRobotsResponse, resolved }: EvaluationResult,
  warnings: Warnings,
): GateResponse | undefined {
  if (!filtersRobotsResponse) return response;
  if (resolved.isAcmeChallenge) return { status: 404, headers: {}, body: "" };
  const { robots, optionPath } = resolved.site.config;
  if (!robots) {
    const message =
      `verifiedOnly covers /robots.txt and ${optionPath}robots is not set, so crawlers get an empty file. ` +
      'Set robots, or add the route { path: "/robots.txt", verifiedOnly: false } to let the app answer.';
    warnings.raise("CRAWLGATE_ROBOTS_NOT_SERVED", message, `${optionPath}robots`);
  }
  return { status: 200, headers: {}, body: robots?.source.current.file.text ?? "" };
}
