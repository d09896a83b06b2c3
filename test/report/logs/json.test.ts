import * as fc from "fast-check";
import { expect, test } from "vitest";
import { parseAddress } from "../../../src/http/ip-address.js";
import { formatGcloudItem, MORE_FORMATS, WRAPPERS } from "../../support/log-writers.js";
import { createLogLine, generateRequests } from "../../support/make-log.js";
import { readLines } from "../../support/read-lines.js";
import { startReports } from "../support.js";

const NOON = Date.UTC(2026, 6, 1, 12);
const [VISIT] = generateRequests({ lines: 1, crawlerShare: 1 });
const REQUEST = { ...VISIT, time: NOON, path: "/a?b=1", status: 200 };
const createLine = (format, fields) => JSON.stringify({ ...JSON.parse(MORE_FORMATS[format](REQUEST)), ...fields });
const createLineWithoutUserAgent = (format) => MORE_FORMATS[format]({ ...REQUEST, userAgent: undefined });

test.each(Object.keys(MORE_FORMATS))(
  "property: a request written as %s is parsed to the same values",
  async (format) => {
    const text = fc.string({ unit: "grapheme" }).map((value) => `a${value}`);
    const request = fc.record({
      time: fc.integer({ min: 1e9, max: 4e9 }).map((seconds) => seconds * 1000),
      ip: fc.oneof(fc.ipV4(), fc.ipV6()),
      host: fc.domain(),
      path: text.map((value) => `/${value.replaceAll("\ufeff", "")}`),
      status: fc.integer({ min: 100, max: 599 }),
      bytes: fc.nat(),
      userAgent: text.map((value) => value.replaceAll("\ufeff", "")),
    });
    await fc.assert(
      fc.property(request, ({ ip, path, ...expected }) => {
        const { entries, skipped } = readLines(MORE_FORMATS[format]({ ip, path, ...expected }));
        expect({ entries, skipped }).toMatchObject({
          entries: [{ ...expected, method: "GET", target: path }],
          skipped: 0,
        });
        expect(parseAddress(entries[0].address)).toEqual(parseAddress(ip));
      }),
    );
  },
);

test.each([NOON * 1e6, NOON / 1000, "2026-07-01T12:00:00Z", `${NOON}000000`])("reads Cloudflare's time %j", (time) => {
  expect(readLines(createLine("Cloudflare", { EdgeStartTimestamp: time })).entries).toMatchObject([{ time: NOON }]);
});

test("skips the subrequests of Cloudflare's Workers", () => {
  const log = ["eyeball", "edgeWorkerFetch"].map((ClientRequestSource) =>
    createLine("Cloudflare", { ClientRequestSource }),
  );
  expect(readLines(log)).toMatchObject({ requests: 1, skipped: 1, unreadable: 0 });
});

test("distinguishes a missing size from a size of 0", () => {
  const readSize = (EdgeResponseBytes) => readLines(createLine("Cloudflare", { EdgeResponseBytes })).entries[0].bytes;
  expect({ absent: readSize(undefined), empty: readSize(0) }).toEqual({ absent: undefined, empty: 0 });
});

test("reads Traefik's ClientHost as X-Forwarded-For, because the peer can forge it", () => {
  const line = createLine("Traefik JSON", { ClientAddr: "203.0.113.9:4000", ClientHost: "192.0.2.7, 192.0.2.1" });
  expect(readLines(line).entries).toMatchObject([
    { address: "203.0.113.9:4000", forwardedFor: "192.0.2.7, 192.0.2.1" },
  ]);
});

test.each([
  ["an indented array", `[\n${formatGcloudItem(REQUEST)}\n${formatGcloudItem(REQUEST).slice(0, -1)}\n]`],
  ["an array on one line", `[${createLine("Google Cloud")},${createLine("Google Cloud")}]`],
  ["an array with an item on each line", `[\n${createLine("Google Cloud")},\n${createLine("Google Cloud")}\n]`],
  ["jq's output", `${JSON.stringify(JSON.parse(createLine("Google Cloud")), null, 2)}\n`.repeat(2)],
])("reads Google Cloud's entries from %s", (_, log) => {
  const entry = { host: REQUEST.host, target: "/a?b=1" };
  expect(readLines(log)).toMatchObject({ skipped: 0, entries: [entry, entry] });
});

test("reads a request that follows an unclosed JSON object", () => {
  expect(readLines(["{", "  a: 1,", createLogLine(), "{", "  b"])).toMatchObject({
    skipped: 2,
    entries: [{ target: "/" }],
  });
});

test("merges Fastify's lines by process and request, and counts an error's request once", () => {
  const createRecord = (pid, fields) => JSON.stringify({ level: 30, time: NOON, pid, reqId: "req-1", ...fields });
  const createReq = (url) => ({ method: "GET", url, headers: { "user-agent": "a" } });
  const log = [
    ...[1, 2, 3].map((pid) => createRecord(pid, { req: createReq(`/${pid}`), msg: "incoming request" })),
    createRecord(2, { req: createReq("/2"), res: { statusCode: 500 }, err: {}, msg: "boom" }),
    createRecord(2, { res: { statusCode: 500 }, responseTime: 1, msg: "request completed" }),
    createRecord(1, { res: { statusCode: 200 }, responseTime: 9, msg: "request completed" }),
  ];
  const statuses = readLines(log).entries.map(({ target, status }) => `${target} ${status}`);
  expect(statuses).toEqual(["/2 500", "/1 200", "/3 0"]);
});

test.each([
  ["Traefik's JSON", createLineWithoutUserAgent("Traefik JSON"), "--accesslog.fields.headers.names.User-Agent=keep"],
  ["Traefik's redacted JSON", createLine("Traefik JSON", { "request_User-Agent": "REDACTED" }), "User-Agent=keep"],
  [
    "Traefik's common format",
    `${createLogLine({ userAgent: "-" })} 1 "web@docker" "http://10.0.0.7" 2ms`,
    "User-Agent=keep",
  ],
  ["Cloudflare's default fields", createLineWithoutUserAgent("Cloudflare"), "ClientRequestUserAgent"],
  ["Fastify's default lines", createLineWithoutUserAgent("fastify"), "req serializer"],
  ["nginx's JSON without a User-Agent", createLineWithoutUserAgent("nginx JSON"), "$http_user_agent"],
  ["the common log format", createLogLine().replace(/ "-" .*/, ""), "the combined format"],
  ["Heroku's router", '2026-07-01T12:00:00.000000+00:00 heroku[router]: at=info method=GET path="/"', "pino-http"],
  ["the gate's console output", "amazonbot verified allow: GET / 200 from 192.0.2.10", "onVisit"],
  ["times without a zone", createLine("pino-http", { time: "2026-07-01 12:00:00" }), "with a zone"],
  ["long messages in the journal", WRAPPERS["journalctl -o json"](null), "--all"],
  ["Caddy's console format", "2026/07/01 12:00:00.000\tINFO\thttp.log.access.log0\thandled request\t{}", "format json"],
  ["pino-pretty's output", "[12:00:00.000] INFO (42): request completed", "pino-pretty"],
])("exits with advice for a log of %s", async (_, line, fix) => {
  const { code, stderr } = await (await startReports()).runReport([line], "--no-verify");
  expect({ code, stderr }).toEqual({ code: 2, stderr: expect.stringContaining(fix) });
});

test("gives no advice on User-Agents when only some clients send none", () => {
  expect(readLines([createLineWithoutUserAgent("Traefik JSON"), createLine("Traefik JSON")])).toMatchObject({
    requests: 2,
    advice: "",
  });
});

test("continues when one file of several has no User-Agents, and names it in a note", async () => {
  const { getReport } = await startReports(
    {},
    { "old.log": createLineWithoutUserAgent("Traefik JSON"), "new.log": createLine("Traefik JSON") },
  );
  const report = await getReport("", "old.log", "new.log", "--no-verify");
  expect(report).toMatchObject({ hits: 1, notes: expect.stringContaining("old.log: No line has a User-Agent") });
});
