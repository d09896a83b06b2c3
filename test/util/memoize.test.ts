import * as fc from "fast-check";
import { expect, test } from "vitest";
import { memoizeByKey } from "../../src/util/memoize.js";

function createCountingCache() {
  const counter = { callCount: 0 };
  const getValue = memoizeByKey((key) => {
    counter.callCount++;
    return key.toUpperCase();
  });
  return { counter, getValue };
}

test("property: returns the computed value for any sequence of keys", () => {
  const { getValue } = createCountingCache();
  const keySchema = fc.oneof(fc.string({ maxLength: 3 }), fc.string({ minLength: 490, maxLength: 510 }));
  const property = fc.property(fc.array(keySchema), (keys) => {
    for (const key of [...keys, ...keys]) expect(getValue(key)).toBe(key.toUpperCase());
  });
  fc.assert(property);
});

test("distinguishes two keys of the same length that have the same hash", () => {
  const keysByHash = new Map();
  let collision;
  const recordHash = memoizeByKey((key, hash) => {
    if (keysByHash.has(hash)) collision = [keysByHash.get(hash), key];
    keysByHash.set(hash, key);
  });
  for (let index = 1_000_000; !collision; index++) recordHash(`key-${index}`);

  const { getValue } = createCountingCache();
  for (const key of [...collision, ...collision]) expect(getValue(key)).toBe(key.toUpperCase());
});

test("caches a key that becomes frequent after a flood of distinct keys", () => {
  const { counter, getValue } = createCountingCache();
  for (let index = 0; index < 50_000; index++) getValue(`flood-${index}`);
  counter.callCount = 0;
  for (let index = 0; index < 1000; index++) getValue("frequent");
  expect(counter.callCount).toBeLessThanOrEqual(16);
});

test("does not retain a key of over 500 characters", () => {
  const { counter, getValue } = createCountingCache();
  for (let index = 0; index < 3; index++) getValue("a".repeat(501));
  expect(counter.callCount).toBe(3);
});
