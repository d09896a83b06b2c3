// Counters whose memory is bounded, whatever the number of distinct values in a log.
import { copyString } from "../util/text.js";

/** `TopList` and `DistinctCounter` are exact up to this many distinct values. */
export const MAX_EXACT_VALUE_COUNT = 5000;
const MAX_VALUE_LENGTH = 200;
const ADMISSION_INTERVAL = 16;

/**
 * Admits every new key to a bounded table until the table overflows, and then 1 in `ADMISSION_INTERVAL` at random.
 * A frequent key is still admitted soon, and a million rare keys no longer churn the table and the heap.
 */
class AdmissionSampler {
  hasOverflowed = false;
  /** The state of a linear congruential generator. The seed is fixed, so that a log always gives the same report. */
  #randomState = 1;

  shouldAdmit(): boolean {
    if (!this.hasOverflowed) return true;
    this.#randomState = (Math.imul(this.#randomState, 1664525) + 1013904223) | 0;
    return (this.#randomState >>> 16) % ADMISSION_INTERVAL === 0;
  }
}

/** Counts occurrences of each value. When full it evicts the less frequent half, so a count can only be too low. */
export class TopList {
  readonly #sampler = new AdmissionSampler();
  #counters = new Map<string | number, { readonly value: string; count: number }>();

  /** Returns the `maxCount` most frequent values of `lists` combined, with their counts. */
  static getTopEntries(lists: readonly TopList[], maxCount?: number): [string, number][] {
    const entries = lists.flatMap((list) =>
      [...list.#counters.values()].map(({ value, count }) => [value, count] as const),
    );
    return sortByCount(mergeCounts(entries), maxCount);
  }

  get isExact(): boolean {
    return !this.#sampler.hasOverflowed;
  }

  /** `hash`, from `hashString`, makes the lookup faster. */
  add(fullValue: string, hash?: number): void {
    const value = truncateValue(fullValue);
    const counter = this.#counters.get(hash ?? value);
    if (counter?.value === value) counter.count++;
    // After a hash collision, the value itself is the key.
    else if (counter) this.add(fullValue);
    else if (this.#sampler.shouldAdmit()) {
      if (this.#counters.size >= MAX_EXACT_VALUE_COUNT) this.#evictHalf();
      const copy = copyString(value);
      this.#counters.set(hash ?? copy, { value: copy, count: 1 });
    }
  }

  #evictHalf(): void {
    // On a tie the newer key stays, or a key that first appears late in the log could never accumulate a count.
    const ranked = [...this.#counters].reverse().sort(([, a], [, b]) => b.count - a.count);
    this.#counters = new Map(ranked.slice(0, MAX_EXACT_VALUE_COUNT / 2).reverse());
    this.#sampler.hasOverflowed = true;
  }
}

/**
 * Counts distinct strings by their hashes. Past `MAX_EXACT_VALUE_COUNT` it keeps 1 hash in 2, then 1 in 4 and so on,
 * and scales the count up (Wegman's adaptive sampling). The standard error is about 2%.
 */
export class DistinctCounter {
  #hashes = new Set<number>();
  #samplingInterval = 1;

  get count(): number {
    return this.#hashes.size * this.#samplingInterval;
  }

  get isExact(): boolean {
    return this.#samplingInterval === 1;
  }

  /** `hash` is from `hashString`. Returns true if it was new and was stored. */
  add(hash: number): boolean {
    if (hash % this.#samplingInterval !== 0 || this.#hashes.has(hash)) return false;
    this.#hashes.add(hash);
    if (this.#hashes.size > MAX_EXACT_VALUE_COUNT) {
      this.#samplingInterval *= 2;
      this.#hashes = new Set(this.#hashes.values().filter((stored) => stored % this.#samplingInterval === 0));
    }
    return true;
  }
}

export function truncateValue(value: string): string {
  return value.length > MAX_VALUE_LENGTH ? `${value.slice(0, MAX_VALUE_LENGTH)}…` : value;
}

export function incrementCount<Key>(counts: Map<Key, number>, key: Key, increment = 1): void {
  counts.set(key, (counts.get(key) ?? 0) + increment);
}

/** Sums the counts of `entries` that have the same key. */
export function mergeCounts<Key>(entries: Iterable<readonly [Key, number]>): Map<Key, number> {
  const counts = new Map<Key, number>();
  for (const [key, count] of entries) incrementCount(counts, key, count);
  return counts;
}

/** Returns the first `maxCount` entries by descending count, and by key on a tie. */
export function sortByCount(counts: ReadonlyMap<string, number>, maxCount?: number): [string, number][] {
  const sorted = [...counts].sort(([keyA, countA], [keyB, countB]) => countB - countA || (keyA < keyB ? -1 : 1));
  return sorted.slice(0, maxCount);
}

export function sumBy<Item>(items: readonly Item[], getValue: (item: Item) => number): number {
  return items.reduce((total, item) => total + getValue(item), 0);
}
