// The middleware in process, against the assembled stack. Every contender completes the response's headers, and the time
// that this takes with an empty middleware is subtracted.
import {
  computeRatio,
  formatMaxTarget,
  formatNumber,
  getMedian,
  printTable,
  runInterleaved,
  subtractSamples,
} from "./measure.js";
import { createMiddlewareTimer } from "./middleware-timer.js";
import { createGate, createPeerStack } from "./stacks.js";
import { loadTraffic } from "./traffic.js";

/** The batch is so large that no request is still in the CPU cache when it is handled. */
const COLD_BATCH = { batchSize: 10_000, batchCount: 1, completesResponse: true };
const ROUND_COUNT = 41;

const { robotsText, createBrowserRequest, createCrawlerRequest } = loadTraffic(process.argv[2]);
const rows = [];
for (const [label, createRequest, maxShare] of [
  ["A browser", createBrowserRequest, 0.5],
  ["A verified crawler, with robots.txt, a route, a limit and `private`", createCrawlerRequest, 0.4],
]) {
  const createTimer = (middleware) => createMiddlewareTimer(middleware, createRequest, COLD_BATCH);
  using gateMiddleware = createGate(robotsText);
  const contenders = {
    bare: createTimer((_req, _res, next) => next()),
    peer: createTimer(createPeerStack(robotsText)),
    gate: createTimer(gateMiddleware),
  };
  const { bare, peer, gate } = await runInterleaved(contenders, ROUND_COUNT);
  const [peerOverhead, gateOverhead] = [peer, gate].map((samples) => subtractSamples(samples, bare));
  // The gate's overhead is the numerator, because in a noisy round it can be zero or negative.
  const share = computeRatio(gateOverhead, peerOverhead);
  const medians = [bare, peerOverhead, gateOverhead].map((samples) => formatNumber(getMedian(samples)));
  rows.push([label, ...medians, share.text, formatMaxTarget(share, maxShare)]);
}
printTable(
  "In process, with cold requests and no tag or logger",
  ["Request", "Empty middleware, µs", "Stack adds, µs", "crawlgate adds, µs", "Share", "Target"],
  rows,
);
