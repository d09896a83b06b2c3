// Counts the hits that the policy restricts. Limits are counted at the end, when the hits can be sorted by time.
import type { Crawler } from "../../crawlers/crawler.js";
import { getCounterOwner } from "../../limits/counter-store.js";
import { hashString } from "../../util/text.js";
import { truncateValue } from "../counters.js";
import type { Hit } from "../hit.js";
import type { RestrictedHits, TrustCategory } from "../model.js";
import type { AddressMode } from "../proxy-detector.js";
import { describeRule } from "./describe-rule.js";
import {
  isAnswersBlock,
  isCoveredByBaseline,
  isRefused,
  LimitSimulator,
  type ReplayDecision,
  type ReplayPolicy,
  type Restriction,
} from "./replay-policy.js";

/** The result of replaying one hit, before limits are counted. */
export interface ReplayOutcome {
  readonly trustCategory: TrustCategory;
  /** Set if the outcome is valid under only one `AddressMode`. */
  readonly addressMode: AddressMode | undefined;
  readonly policy: ReplayDecision;
  /** Absent without a baseline, and for purposes other than `search`. */
  readonly baseline: ReplayDecision | undefined;
}

/** The hits of one crawler that have equal outcomes. */
interface OutcomeGroup extends ReplayOutcome {
  readonly crawler: Crawler;
  /** True for refused hits that the log shows as served. */
  readonly wasServed: boolean;
  readonly examplePath: string;
  /** The hits to which no rate limit applies. The others are in a `TimedHitList`. */
  hitCount: number;
}

type TimedHitVisitor = (group: OutcomeGroup, tokenHash: number, second: number) => void;

/** A hit is stored as `second * SLOT_COUNT + slot`, which is a safe integer until the year 2200. */
const SLOT_COUNT = 2 ** 20;
/** Past this many slots, further unlisted tokens share one counter. The remaining slots are reserved for new groups. */
const MAX_TOKEN_SLOT_COUNT = SLOT_COUNT / 2;

/** One crawler's rate-limited hits, in 8 bytes each. A slot is a pair of a group and an unlisted bot's token hash. */
class TimedHitList {
  readonly #slotsByGroup = new Map<OutcomeGroup, Map<number, number>>();
  readonly #hits: number[] = [];
  #slotCount = 0;

  add(group: OutcomeGroup, { crawler, time }: Hit): void {
    const slots = this.#slotsByGroup.getOrInsertComputed(group, () => new Map());
    const tokenHash = crawler.purpose === "unlisted" ? hashString(crawler.token.toLowerCase()) : 0;
    const key = this.#slotCount < MAX_TOKEN_SLOT_COUNT || slots.has(tokenHash) ? tokenHash : 0;
    const slot = slots.getOrInsertComputed(key, () => this.#slotCount++);
    this.#hits.push(Math.floor(time / 1000) * SLOT_COUNT + slot);
  }

  /** Visits the hits in time order. The order within a second does not depend on the order of the log's lines. */
  forEach(visit: TimedHitVisitor): void {
    const groups = [...this.#slotsByGroup].sort(([a], [b]) => (getSortKey(a) < getSortKey(b) ? -1 : 1));
    const rankedSlots = groups.flatMap(([group, slots]) =>
      [...slots].sort(([hashA], [hashB]) => hashA - hashB).map(([tokenHash, slot]) => ({ group, tokenHash, slot })),
    );
    const rankBySlot = new Uint32Array(this.#slotCount);
    for (const [rank, { slot }] of rankedSlots.entries()) rankBySlot[slot] = rank;
    const hits = new Float64Array(this.#hits).map(
      (hit) => hit - (hit % SLOT_COUNT) + (rankBySlot[hit % SLOT_COUNT] as number),
    );
    for (const hit of hits.sort()) {
      const { group, tokenHash } = rankedSlots[hit % SLOT_COUNT] as (typeof rankedSlots)[number];
      visit(group, tokenHash, Math.floor(hit / SLOT_COUNT));
    }
  }
}

export class RestrictionCounter {
  readonly #policy: ReplayPolicy;
  /** By crawler id, since crawlers share no counters. `groupsByRule` keeps the search for an equal outcome short. */
  readonly #byCrawler = new Map<
    string,
    { groupsByRule: Map<string | undefined, OutcomeGroup[]>; timedHits: TimedHitList }
  >();

  constructor(policy: ReplayPolicy) {
    this.#policy = policy;
  }

  add(hit: Hit, outcome: ReplayOutcome): void {
    const { restriction, rate } = outcome.policy;
    const isRateLimited = rate !== undefined || outcome.baseline?.rate !== undefined;
    if (!restriction && !isRateLimited) return;
    const { crawler, status = 0 } = hit;
    // A redirect may come from a proxy in front of the gate, so it does not count as served.
    const wasServed = isRefused(restriction) && ((status >= 200 && status < 300) || status === 304);
    const { groupsByRule, timedHits } = this.#byCrawler.getOrInsertComputed(crawler.id, () => ({
      groupsByRule: new Map(),
      timedHits: new TimedHitList(),
    }));
    const groups: OutcomeGroup[] = groupsByRule.getOrInsertComputed(restriction?.rule ?? rate?.counterKey, () => []);
    let group = groups.find((other) => other.wasServed === wasServed && isSameOutcome(other, outcome));
    if (!group) {
      group = { ...outcome, crawler, wasServed, examplePath: truncateValue(hit.path), hitCount: 0 };
      groups.push(group);
    }
    if (isRateLimited) timedHits.add(group, hit);
    else group.hitCount++;
  }

  /** Both lists are by descending hits. `served` is the part of `all` that the log shows as served. */
  getResults(addressMode: AddressMode): { all: RestrictedHits[]; served: RestrictedHits[] } {
    const all = new Map<string, RestrictedHits>();
    const served = new Map<string, RestrictedHits>();
    const isValid = (group: OutcomeGroup) => (group.addressMode ?? addressMode) === addressMode;
    const addHits = (group: OutcomeGroup, hitCount: number, restriction?: Restriction, baseline?: Restriction) => {
      if (!restriction || hitCount === 0) return;
      const inBaseline = group.baseline && isCoveredByBaseline(restriction, baseline);
      const key = `${group.crawler.id} ${restriction.action} ${restriction.reason} ${restriction.rule} ${inBaseline}`;
      for (const rows of group.wasServed ? [all, served] : [all]) {
        const row = rows.getOrInsertComputed(key, () => this.#createRow(group, restriction, inBaseline));
        row.hits += hitCount;
        row[group.trustCategory] += hitCount;
      }
    };

    for (const { groupsByRule, timedHits } of this.#byCrawler.values()) {
      for (const group of [...groupsByRule.values()].flat().filter(isValid))
        addHits(group, group.hitCount, group.policy.restriction, group.baseline?.restriction);
      const policyLimits = new LimitSimulator();
      const baselineLimits = new LimitSimulator();
      timedHits.forEach((group, tokenHash, second) => {
        if (!isValid(group)) return;
        const crawler = tokenHash === 0 ? group.crawler : { ...group.crawler, token: String(tokenHash) };
        const owner = getCounterOwner(crawler, group.trustCategory === "verified" ? "verified" : "unknown", undefined);
        const baseline = group.baseline && baselineLimits.countHit(group.baseline, owner, second);
        addHits(group, 1, policyLimits.countHit(group.policy, owner, second), baseline);
      });
    }
    return { all: sortRows(all), served: sortRows(served) };
  }

  #createRow(
    { crawler, examplePath }: OutcomeGroup,
    restriction: Restriction,
    inBaseline: boolean | undefined,
  ): RestrictedHits {
    const { action, reason, rule } = restriction;
    return {
      crawler: crawler.id,
      purpose: crawler.purpose,
      action,
      reason,
      rule,
      why: describeRule(restriction, this.#policy.options),
      inBaseline,
      intended: isAnswersBlock(restriction),
      hits: 0,
      verified: 0,
      unproven: 0,
      impostors: 0,
      example: action === "limit" ? undefined : examplePath,
    };
  }
}

export function isSearchLoss({ purpose, hits, impostors, inBaseline, intended }: RestrictedHits): boolean {
  return purpose === "search" && hits > impostors && !inBaseline && !intended;
}

function sortRows(rows: ReadonlyMap<string, RestrictedHits>): RestrictedHits[] {
  return [...rows].sort(([keyA, a], [keyB, b]) => b.hits - a.hits || (keyA < keyB ? -1 : 1)).map(([, row]) => row);
}

function isSameOutcome(a: ReplayOutcome, b: ReplayOutcome): boolean {
  return (
    a.trustCategory === b.trustCategory &&
    a.addressMode === b.addressMode &&
    isSameDecision(a.policy, b.policy) &&
    isSameDecision(a.baseline, b.baseline)
  );
}

function isSameDecision(a: ReplayDecision | undefined, b: ReplayDecision | undefined): boolean {
  return (
    a?.rate === b?.rate &&
    a?.restriction?.action === b?.restriction?.action &&
    a?.restriction?.reason === b?.restriction?.reason &&
    a?.restriction?.rule === b?.restriction?.rule
  );
}

/** `impostors` sorts first, so within a second they use up a shared counter first. This errs toward reporting a loss. */
function getSortKey({ trustCategory, policy, baseline }: ReplayOutcome): string {
  const decisions = [policy, baseline].map((decision) => [decision?.rate?.counterKey, decision?.restriction?.rule]);
  return [trustCategory, ...decisions].join();
}
