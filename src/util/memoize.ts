import { copyString, hashString } from "./text.js";

interface CacheEntry<Value> {
  readonly key: string;
  readonly value: Value;
}

const SLOT_COUNT = 4096;
const MAX_KEY_LENGTH = 500;
/** Only 1 miss in this many replaces an entry, so that rare keys are collected in V8's young generation. */
const REPLACEMENT_INTERVAL = 16;

/**
 * Caches the results of `compute`, for keys that clients choose and often repeat, such as User-Agents. The cache is
 * direct-mapped, so its memory is bounded, and a miss costs several times less than in a `Map`.
 *
 * @param compute Gets a copy of the key, which it may retain, and its `hashString`.
 */
export function memoizeByKey<Value>(compute: (key: string, hash: number) => Value): (key: string) => Value {
  const entries = new Array<CacheEntry<Value> | undefined>(SLOT_COUNT).fill(undefined);
  // Comparing these first spares a miss the memory reads of the cached key.
  const hashes = new Int32Array(SLOT_COUNT);
  // Comparing a key is faster than hashing it, so the latest hit of each key length is tried first.
  const latestByLength = new Array<CacheEntry<Value> | undefined>(MAX_KEY_LENGTH + 1).fill(undefined);
  let missCount = 0;
  return (key) => {
    const latest = latestByLength[key.length];
    if (latest?.key === key) return latest.value;
    const hash = hashString(key);
    const index = hash % SLOT_COUNT;
    const entry = hashes[index] === hash ? entries[index] : undefined;
    if (entry?.key === key) {
      latestByLength[key.length] = entry;
      return entry.value;
    }
    const keyCopy = copyString(key);
    const value = compute(keyCopy, hash);
    if (key.length <= MAX_KEY_LENGTH && (hashes[index] === 0 || ++missCount % REPLACEMENT_INTERVAL === 0)) {
      entries[index] = { key: keyCopy, value };
      hashes[index] = hash;
    }
    return value;
  };
}
