import * as fc from "fast-check";
import { expect, test } from "vitest";
import { MemoryCounterStore } from "../../../src/limits/memory-store.js";
import { BROWSER, GOOGLEBOT } from "../../support/agents.js";
import { createLogLine } from "../../support/make-log.js";
import { runCommand } from "../../support/programs.js";
import { createTempDirectory, GOOGLE_IP, UNVERIFIED_IP } from "../../support/site.js";
import {
  createArray,
  createBotLine,
  createGooglebotLine,
  createGooglebotVisit,
  FAIL_FLAG,
  NOON,
  startReports,
} from "../support.js";

test("starts with the lost search hits, even for a config in report mode", async () => {
  const { runReport } = await startReports({ mode: "report", routes: [{ path: "/thé", crawlers: { "*": "block" } }] });
  const log = [
    createGooglebotLine({ path: "/thé/a" }),
    createGooglebotLine({ path: "/" }),
    createLogLine({ path: "/thé" }),
  ];
  const { code, stdout } = await runReport(log, FAIL_FLAG);
  expect(stdout).toMatch(/^This policy would have lost 1 verified search hit\.\n\n.*\ngooglebot .*routes\[0\]/);
  expect({ withFlag: code, withoutFlag: (await runReport(log)).code }).toEqual({ withFlag: 1, withoutFlag: 0 });
});

test.each([[[]], [["--no-verify"]]])("a verifiedOnly route loses no search hit, with %j", async (flags) => {
  const { getReport } = await startReports({ verifiedOnly: true });
  const log = [
    createGooglebotLine(),
    createGooglebotLine({ ip: UNVERIFIED_IP }),
    createLogLine({ userAgent: BROWSER }),
  ];
  expect(await getReport(log, FAIL_FLAG, ...flags)).toMatchObject({ code: 0, replay: { searchLoss: { unproven: 0 } } });
});

test.each([
  ["--no-verify", GOOGLE_IP, undefined, "--no-verify"],
  ["DNS down", GOOGLE_IP, "SERVFAIL"],
  ["a proxy's addresses", "10.0.0.2", undefined],
])("fails on search hits that %s leaves unproven", async (_, ip, fault, ...flags) => {
  const { getReport, dns } = await startReports({ crawlers: { search: "block" } });
  dns.fault = fault;
  const report = await getReport(
    [createGooglebotLine({ ip }), createGooglebotLine({ ip, path: "/robots.txt" })],
    FAIL_FLAG,
    ...flags,
  );
  expect(report).toMatchObject({ code: 1, replay: { searchLoss: { verified: 0, unproven: 1 } } });
  expect(report.stderr).toContain("1 search hit that could not be verified");
});

test("counts limits in windows that open with a hit, in whatever order the lines come", async () => {
  const { getReport } = await startReports({ spoofed: "allow", limits: { googlebot: { requests: 2, seconds: 60 } } });
  const log = [50, 55, 65, 109, 110, 111, 112].map((second) => createGooglebotLine({ time: NOON + second * 1000 }));
  log.push(
    createGooglebotLine({ ip: UNVERIFIED_IP, time: NOON + 51_000 }),
    createGooglebotLine({ path: "/robots.txt", time: NOON + 51_000 }),
  );
  for (const lines of [log, log.toReversed()]) {
    expect((await getReport(lines)).replay.refusals).toMatchObject([
      { rule: "limits.googlebot", hits: 3, verified: 3 },
    ]);
  }
});

test("applies the rules of a line's host, or else of --host", async () => {
  const { getReport } = await startReports({ hosts: { "www.example.com": { crawlers: { "*": "block" } } } });
  const log = ["combined", "vhost", "alb", "caddy", "cloudfront"].map((format) => createGooglebotLine({}, format));
  expect((await getReport(log)).byId.googlebot.refused).toBe(4);
  expect((await getReport(log, "--host", "www.example.com")).byId.googlebot.refused).toBe(5);
});

test("without a config there is no replay, and nothing to fail on", async () => {
  const options = { cwd: createTempDirectory(), input: createGooglebotLine() };
  expect((await runCommand(["report", "--no-verify"], options)).stdout).not.toContain("would have");
  const { code, stderr } = await runCommand(["report", "--no-verify", FAIL_FLAG], options);
  expect({ code, stderr }).toEqual({ code: 2, stderr: expect.stringContaining("--config") });
});

test("recommends --host when the lines name none, and accepts a URL for it", async () => {
  const { getReport } = await startReports({ hosts: { "bücher.example": { crawlers: { search: "block" } } } });
  const log = [createLogLine({ ip: GOOGLE_IP, userAgent: GOOGLEBOT })];
  expect(await getReport(log)).toMatchObject({
    replay: { searchLoss: { verified: 0 } },
    notes: expect.stringContaining("--host"),
  });
  expect(await getReport(log, "--host", "https://Bücher.example/")).toMatchObject({
    replay: { searchLoss: { verified: 1 } },
    notes: expect.not.stringContaining("--host"),
  });
});

test("replays a limit for each unlisted token, and a robots.txt group for the one that it names", async () => {
  const policy = {
    limits: { unlisted: { requests: 2, seconds: 60 } },
    robots: { text: "User-agent: RudeBot\nDisallow: /" },
  };
  const log = [
    ...createArray(3, () => createBotLine("BusyBot")),
    ...createArray(2, () => createBotLine("QuietBot")),
    createBotLine("RudeBot"),
  ];
  expect((await (await startReports(policy)).getReport(log)).byId.unlisted).toMatchObject({ limited: 1, refused: 1 });
});

test("unlisted bots' counters expire as in the gate, so that 3,000 bots within their limit are never limited", async () => {
  const { getReport } = await startReports({ limits: { unlisted: { requests: 2, seconds: 60 } } });
  const log = createArray(3000, (index) =>
    createArray(2, () => createBotLine(`Example${index}Bot`, { time: NOON + index * 1000 })),
  );
  expect((await getReport(log.toReversed())).byId.unlisted).toMatchObject({ hits: 6000, limited: 0 });
});

test("property: limits the same hits as the gate's counters, in any order of lines", async () => {
  const { getReport } = await startReports({ limits: { unlisted: { requests: 3, seconds: 10 } } });
  const request = fc.record({ token: fc.constantFrom("OneBot", "TwoBot", "onebot"), second: fc.nat(60) });
  const property = fc.asyncProperty(fc.array(request, { minLength: 30, maxLength: 90 }), async (requests) => {
    let nowMs;
    const store = new MemoryCounterStore(() => nowMs);
    const limited = requests
      .toSorted((a, b) => a.second - b.second)
      .filter(({ token, second }) => {
        nowMs = second * 1000;
        return store.consume("", { requests: 3, seconds: 10 }, { group: token.toLowerCase() }) !== undefined;
      });
    const log = requests.map(({ token, second }) => createBotLine(token, { time: NOON + second * 1000 }));
    expect((await getReport(log)).byId.unlisted.limited).toBe(limited.length);
  });
  await fc.assert(property, { numRuns: 4, seed: 1 });
});

test.each([
  ["noindex on every page", { robotsTag: "noindex" }, "robotsTag", 2],
  ["none on one route", { routes: [{ path: "/a", robotsTag: "nofollow, None" }] }, "robotsTag", 1],
  ["noindex for Googlebot alone", { robotsTag: { googlebot: "noindex" } }, "robotsTag", 2],
  ["an unavailable_after that has passed", { robotsTag: "unavailable_after: 2020-01-01" }, "robotsTag", 2],
  [
    "a robots.txt rule that is not enforced",
    { robots: { text: "User-agent: *\nDisallow: /a" }, enforceRobots: false },
    "servedRobots",
    1,
  ],
])("counts a page that is served with %s as a search loss, and not as refused", async (_, policy, reason, verified) => {
  const log = [
    createGooglebotLine({ path: "/a" }),
    createGooglebotLine({ path: "/b" }),
    createGooglebotLine({ path: "/robots.txt" }),
  ];
  expect(await (await startReports(policy)).getReport(log, FAIL_FLAG)).toMatchObject({
    code: 1,
    replay: {
      result: "loss",
      searchLoss: { verified },
      refusals: [],
      exclusions: [{ reason, hits: verified }],
      servedDespitePolicy: [],
    },
    byId: { googlebot: { refused: 0 } },
  });
});

test('lists hits that answers: "block" refuses apart, and not as a search loss', async () => {
  const { getReport, runReport } = await startReports({ crawlers: { answers: "block" } });
  const log = [createGooglebotLine(), createBotLine("PerplexityBot")];
  expect(await getReport(log, FAIL_FLAG, "--no-verify")).toMatchObject({
    code: 0,
    replay: { result: "noLoss", refusals: [{ crawler: "perplexitybot", intended: true }] },
  });
  expect((await runReport(log, "--no-verify")).stdout).toMatch(/Blocked on purpose.*\n.*\nperplexitybot +refused/);
});

test('lists a fetcher that answers: "block" refuses as blocked on purpose too', async () => {
  const { getReport } = await startReports({ crawlers: { answers: "block" } });
  const { replay } = await getReport([createBotLine("ChatGPT-User")], "--no-verify");
  expect(replay.refusals).toMatchObject([{ crawler: "chatgpt-user", purpose: "user", intended: true }]);
});

test("a crawler for AI answers that a broader rule blocks is still a search loss", async () => {
  const { getReport } = await startReports({ crawlers: { "*": "block", googlebot: "allow", bingbot: "allow" } });
  const report = await getReport([createGooglebotLine(), createBotLine("PerplexityBot")], FAIL_FLAG, "--no-verify");
  expect(report).toMatchObject({ code: 1, replay: { searchLoss: { unproven: 1 } } });
});

test("lists the refused hits that the log shows as served", async () => {
  const { getReport } = await startReports({ crawlers: { training: "block" } });
  const log = [200, 206, 304, 301, 403, 404].map((status) => createLogLine({ status, path: `/${status}` }));
  const { replay } = await getReport([...log, createGooglebotLine()]);
  expect(replay.refusals).toMatchObject([{ crawler: "amazonbot", hits: 6 }]);
  expect(replay.servedDespitePolicy).toMatchObject([
    { crawler: "amazonbot", rule: "crawlers.training", hits: 3, example: "/200" },
  ]);
});

test("says that the gate may itself have served an impostor, and only for an impostor's hit", async () => {
  const { runReport } = await startReports({ crawlers: { training: "block" } });
  const caveat = "The gate also serves an impostor";
  expect((await runReport([createGooglebotLine(), createLogLine()])).stdout).not.toContain(caveat);
  const impostorLine = createGooglebotLine({ ip: UNVERIFIED_IP });
  expect((await runReport([createGooglebotLine(), impostorLine])).stdout).toContain(caveat);
});

test("a visit without a status is counted neither as served nor as aborted", async () => {
  const { getReport, runReport } = await startReports({ crawlers: { search: "block" } });
  const log = [createGooglebotVisit({ status: undefined, aborted: undefined })];
  const { replay, byId } = await getReport(log);
  expect({ served: replay.servedDespitePolicy, statuses: byId.googlebot.statuses }).toEqual({
    served: [],
    statuses: {},
  });
  expect((await runReport(log)).stdout).toContain("googlebot (Not logged: 1)");
});

test("notes a concurrency limit, which it cannot count, and still counts the rate beside it", async () => {
  const { getReport } = await startReports({ limits: { training: { concurrency: 2, requests: 1, seconds: 60 } } });
  expect(await getReport([createLogLine(), createLogLine(), createGooglebotLine()], FAIL_FLAG)).toMatchObject({
    code: 0,
    byId: { amazonbot: { limited: 1 } },
    notes: expect.stringContaining("cannot count the concurrency in limits.training"),
  });
});

test("replays a path with its parameters, as it was sent", async () => {
  const { getReport } = await startReports({ robots: { text: "User-agent: *\nDisallow: /*;jsessionid=" } });
  const { replay } = await getReport([
    createGooglebotLine({ path: "/cart;jsessionid=SECRET" }),
    createGooglebotLine({ path: "/cart" }),
  ]);
  expect(replay.refusals).toMatchObject([{ hits: 1, example: "/cart" }]);
});
