// The sentences about the replay, the suggestions and failed checks, which the views share.
import { inspect } from "node:util";
import { mergeCounts, sortByCount, sumBy } from "../counters.js";
import { formatBytes, formatCount, formatEstimate, formatList, formatNumber, getCrawlerName } from "../format.js";
import type { ReplayResult, Report, RestrictedHits, Suggestion } from "../model.js";
import { isSearchLoss } from "../replay/restriction-counter.js";

const ACTION_LABELS = { allow: "kept out of search", block: "refused", limit: "limited", defer: "deferred" };
/** These are named first, however few hits they lose. */
const MAIN_SEARCH_CRAWLER_IDS = ["googlebot", "bingbot"];
const MAX_NAMED_CRAWLERS = 6;

export const NO_SUGGESTIONS_TEXT =
  "Nothing to suggest: no block, limit or closed trap that spares search would save requests in this log.";
export const NO_TRAPS_TEXT = "No crawl trap was found in this log.";

export function formatAction({ action }: RestrictedHits): string {
  return ACTION_LABELS[action];
}

/** Every restricted hit is in exactly one of the lists, so that their rows add up to the totals. */
export function partitionRestrictedHits(
  replay: ReplayResult,
): Record<"losses" | "intended" | "others", RestrictedHits[]> {
  const rows = [...replay.refusals, ...replay.exclusions].flatMap((row) => {
    const { hits, impostors } = row;
    if (!isSearchLoss(row) || impostors === 0) return row;
    return [
      { ...row, hits: hits - impostors, impostors: 0 },
      { ...row, hits: impostors, verified: 0, unproven: 0 },
    ];
  });
  const {
    losses = [],
    intended = [],
    others = [],
  } = Object.groupBy(rows, (row) => (isSearchLoss(row) ? "losses" : row.intended ? "intended" : "others"));
  return { losses, intended, others };
}

export function formatHeadline({ result, baseline, searchHits, searchLoss }: ReplayResult): string {
  if (result === "cannotTell") return "This report cannot tell whether the policy would lose search hits.";
  const prefix = `${baseline === undefined ? "This" : "Compared with the baseline, this"} policy would have lost`;
  if (result === "noLoss") return `${prefix} no ${searchHits.verified > 0 ? "verified " : ""}search hits.`;
  const { verified, unproven } = searchLoss;
  const parts = [
    verified > 0 && formatCount(verified, "verified search hit"),
    unproven > 0 && `${formatCount(unproven, "search hit")} that could not be verified and may be genuine`,
  ];
  return `${prefix} ${parts.filter(Boolean).join(", and ")}.`;
}

/** Returns, for example, "Googlebot loses 12, bingbot 3 and Applebot 1." */
export function formatLossesByCrawler(losses: readonly RestrictedHits[], report: Report): string | undefined {
  if (losses.length === 0) return undefined;
  const getPriority = ([id]: [string, number]) => Number(MAIN_SEARCH_CRAWLER_IDS.includes(id));
  const parts = sortByCount(mergeCounts(losses.map(({ crawler, hits }) => [crawler, hits])))
    .sort((a, b) => getPriority(b) - getPriority(a))
    .map(([id, hits], index) => `${getCrawlerName(id, report)} ${index === 0 ? "loses " : ""}${formatNumber(hits)}`);
  const omitted = parts.splice(MAX_NAMED_CRAWLERS);
  return `${formatList(omitted.length > 0 ? [...parts, `${formatCount(omitted.length, "more crawler")} the rest`] : parts)}.`;
}

/** States what the headline is based on, and reconciles it with the figures of the other sections. */
export function formatReplayTotals(replay: ReplayResult, { hits }: Report): string {
  const { verified, unproven } = replay.searchHits;
  const { impostors, notPages } = replay.searchHitsLeftOut;
  const rows = [...replay.refusals, ...replay.exclusions];
  const testedCount = verified + unproven;
  const verifiedText = verified === 0 ? "none" : unproven === 0 ? "all" : formatNumber(verified);
  const leftOut = [
    notPages > 0 && `${formatNumber(notPages)} for robots.txt or no page`,
    impostors > 0 && `${formatNumber(impostors)} from impostors`,
  ].filter((part) => part !== false);
  const intendedCount = sumBy(rows, (row) => (row.intended ? row.hits - row.impostors : 0));
  const baselineCount = sumBy(rows, (row) => (row.inBaseline && !row.intended ? row.hits - row.impostors : 0));
  const actionTotals = (["block", "defer", "limit"] as const).flatMap((action) => {
    const count = sumBy(rows, (row) => (row.action === action ? row.hits : 0));
    return action === "defer" && count === 0 ? [] : `${ACTION_LABELS[action]} ${formatNumber(count)}`;
  });
  return [
    testedCount > 0 &&
      `The policy was tested on ${formatCount(testedCount, "search hit")}, ${verifiedText} of them verified.`,
    leftOut.length > 0 &&
      `Of the ${formatCount(testedCount + impostors + notPages, "hit")} in search crawlers' names, the test leaves out ${formatList(leftOut)}.`,
    intendedCount > 0 &&
      `It blocks ${formatCount(intendedCount, "hit")} for AI answers on purpose, which is not counted as a loss.`,
    baselineCount > 0 &&
      `The baseline also loses ${formatCount(baselineCount, "search hit")}, which is not counted as a loss.`,
    hits > 0 && `Of ${formatCount(hits, "crawler hit")} in all, the policy would have ${formatList(actionTotals)}.`,
  ]
    .filter(Boolean)
    .join(" ");
}

export function describeServedDespitePolicy({ servedDespitePolicy }: ReplayResult): string | undefined {
  const hitCount = sumBy(servedDespitePolicy, ({ hits }) => hits);
  if (hitCount === 0) return undefined;
  const impostorText = servedDespitePolicy.some(({ reason }) => reason === "spoofed")
    ? " The gate also serves an impostor when DNS fails or a forwarding header makes its address uncertain."
    : "";
  return (
    `The log shows ${formatCount(hitCount, "hit")} as served that this policy refuses. That is expected if the policy was not ` +
    `enforced at the time. If it was, look for a cache or a file server in front of the gate.${impostorText}`
  );
}

export function describeVerificationFailures(report: Report): string[] {
  return report.verificationFailures.map(({ cause, hits, crawlers }) => {
    const names = formatList(crawlers.map((id) => getCrawlerName(id, report)));
    return `${formatCount(hits, "hit")} in the name of ${names} could not be checked, because ${cause}.`;
  });
}

export function describeSavings(
  { requestsSaved, bytesSaved, approximate, crawlers }: Suggestion,
  report: Report,
): string {
  const requests = approximate ? `${formatEstimate(requestsSaved)} requests` : formatCount(requestsSaved, "request");
  const size = bytesSaved > 0 ? ` and ${formatBytes(bytesSaved)}` : "";
  const names = formatList(
    crawlers.map((id) => getCrawlerName(id, report)),
    MAX_NAMED_CRAWLERS,
  );
  return `On this log it saves ${requests}${size}, from ${names}. It costs no search hit.`;
}

/** Returns JavaScript to paste into the config's options object. A comment stands for the entries that the config already has. */
export function formatOptionLines({ options, additions }: Suggestion): string[] {
  return Object.entries(additions).flatMap(([name, added]) => {
    const hasEntries = Object.keys(options[name] ?? {}).length > Object.keys(added).length;
    // Proposed strings contain no quotes, so replacing the quotes of `inspect` is safe.
    const formatValue = (value: unknown) =>
      inspect(value, { depth: null, breakLength: 110, compact: 3 }).replaceAll("'", '"');
    const isArray = Array.isArray(added);
    const entries = Object.entries(added).map(
      ([key, value]) => `${isArray ? "" : `${formatKey(key)}: `}${formatValue(value)},`,
    );
    const body = [
      ...(hasEntries ? ["// Keep your current entries here."] : []),
      ...entries.flatMap((entry) => entry.split("\n")),
    ];
    return [`${name}: ${isArray ? "[" : "{"}`, ...body.map((line) => `  ${line}`), isArray ? "]," : "},"];
  });
}

function formatKey(key: string): string {
  return /^[a-z]\w*$/.test(key) ? key : JSON.stringify(key);
}
