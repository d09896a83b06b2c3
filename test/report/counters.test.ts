import * as fc from "fast-check";
import { expect, test } from "vitest";
import { DistinctCounter, MAX_EXACT_VALUE_COUNT, mergeCounts, TopList } from "../../src/report/counters.js";
import { Timeline } from "../../src/report/timeline.js";
import { hashString } from "../../src/util/text.js";

test("property: counts distinct strings exactly up to the limit, and within 8% beyond it", async () => {
  const property = fc.property(
    fc.string(),
    fc.oneof(fc.nat(300), fc.integer({ min: MAX_EXACT_VALUE_COUNT * 2, max: 60_000 })),
    (prefix, size) => {
      const distinct = new DistinctCounter();
      for (let n = 0; n < size * 2; n++) distinct.add(hashString(`${prefix}${n % size}`));
      expect(Math.abs(distinct.count - size)).toBeLessThanOrEqual(size > MAX_EXACT_VALUE_COUNT ? size * 0.08 : 0);
    },
  );
  await fc.assert(property, { numRuns: 20 });
});

test("a full list still finds a value that becomes frequent late, and never overcounts it", () => {
  const list = new TopList();
  for (let n = 0; n < 200_000; n++) list.add(n >= 100_000 && n % 100 === 0 ? "/late" : `/${n}`);
  const [[value, count]] = TopList.getTopEntries([list], 1);
  expect(value).toBe("/late");
  expect(count).toBeGreaterThan(900);
  expect(count).toBeLessThanOrEqual(1000);
});

test("a list counts two values with the same hash apart", () => {
  const list = new TopList();
  for (const value of ["/a", "/b", "/b", "/a", "/b"]) list.add(value, 7);
  expect(Object.fromEntries(TopList.getTopEntries([list]))).toEqual({ "/a": 2, "/b": 3 });
});

test("property: merged timelines return each minute's count, in order", async () => {
  const minutes = fc.array(fc.oneof(fc.nat(40), fc.integer({ min: 1e8, max: 1e8 + 999 })), {
    maxLength: 500,
    size: "max",
  });
  const property = fc.property(fc.array(minutes, { minLength: 1, maxLength: 3 }), (minuteLists) => {
    const timelines = minuteLists.map((list) => {
      const timeline = new Timeline();
      for (const minute of list) timeline.add(minute);
      return timeline;
    });
    const visited = [];
    Timeline.merge(timelines).forEach((minute, hitCount) => void visited.push([minute, hitCount]));
    const sortedMinutes = minuteLists.flat().sort((a, b) => a - b);
    expect(visited).toEqual([...mergeCounts(sortedMinutes.map((minute) => [minute, 1]))]);
  });
  await fc.assert(property);
});
