import { expect, test } from "vitest";
import { AMAZON_IP, UNVERIFIED_IP } from "../../support/site.js";
import { createConfigFiles, runCli } from "../support.js";

function runExplain(config, ...args) {
  return runCli(["explain", ...args], createConfigFiles(config));
}

/** Maps each operator to the kinds of its opt-out signals. */
async function getSignalKinds(config, url) {
  const { json } = await runExplain(config, url, "--format", "json");
  const optOuts = json.flatMap(({ training }) => training ?? []);
  return Object.fromEntries(optOuts.map(({ operator, signals }) => [operator, signals.map(({ kind }) => kind).join()]));
}

test("names the robots.txt line and the headers, and exits 1 for a refusal", async () => {
  const { code, stdout } = await runCli(["explain", "/admin", "--as", "googlebot"]);
  expect(stdout).toMatch(
    /Decision +block \(403\)\nRule +robots.txt line 2: Disallow: \/admin\nHeader +X-Robots-Tag: amazonbot: noarchive/,
  );
  expect(code).toBe(1);
});

test.each([
  [AMAZON_IP, { action: "allow" }],
  [UNVERIFIED_IP, { reason: "spoofed" }],
])("takes a User-Agent, a host and --ip %s", async (ip, expected) => {
  const args = ["explain", "https://docs.example.com/premium", "--as", "x (Amazonbot/0.1)", "--ip", ip];
  expect((await runCli([...args, "--format", "json"])).json).toMatchObject(expected);
});

test("without --as, gives a table of the main crawlers", async () => {
  const { stdout } = await runCli(["explain", "/premium"]);
  expect(stdout).toMatch(
    /amazonbot +training +block \(403\) +routes\[0\]\.crawlers\.training\namzn-searchbot +search +allow/,
  );
});

test("the table says when browsers are refused", async () => {
  const config = { routes: [{ path: "/members", verifiedOnly: true }] };
  expect((await runExplain(config, "/members")).stdout).toContain("A browser: block (403), by routes[0].verifiedOnly.");
  expect((await runExplain(config, "/")).stdout).not.toContain("A browser");
});

test("a route that blocks training tells every operator but Microsoft, and says what to add", async () => {
  const config = { robots: {}, routes: [{ path: "/premium", crawlers: { training: "block" } }] };
  const { stdout, code } = await runExplain(config, "/premium/story");
  expect(stdout).toMatch(/Google +told not to train +robots\.txt, for Google-Extended: Disallow: \/premium/);
  expect(stdout).toMatch(/Microsoft +not told +add robotsTag: \{ bingbot: "ai-training:disallow/);
  expect(stdout.match(/not told/g)).toHaveLength(1);
  expect(stdout).toContain("also removes the page from Gemini's grounded answers, but not from AI Overviews");
  expect(code).toBe(0);
  expect(new Set(Object.values(await getSignalKinds(config, "/free")))).toEqual(new Set([""]));
});

test("a full URL uses its host's robots.txt", async () => {
  const config = { robots: {}, hosts: { "docs.example.com": { crawlers: { gptbot: "block" } } } };
  expect(await getSignalKinds(config, "https://docs.example.com:8443/page")).toMatchObject({ OpenAI: "group" });
  expect(await getSignalKinds(config, "https://example.com/page")).toMatchObject({ OpenAI: "" });
});

test.each([
  ["without the robots option", {}, /Google +not told +add .* and robots: \{\}/],
  ["in report mode", { robots: {}, mode: "report" }, /Google +not told +add mode: "enforce"\n/],
  ["in report mode without robots", { mode: "report" }, /Google +not told +add mode: "enforce" and .*robots: \{\}/],
  [
    "when the gate does not serve robots.txt",
    { robots: { text: "", serve: false } },
    /Google +not told.*read as written/s,
  ],
])("blocking training tells Google nothing %s", async (_, config, expected) => {
  expect((await runExplain({ ...config, crawlers: { training: "block" } }, "/page")).stdout).toMatch(expected);
});

test.each([
  ["Mozilla/5.0 (compatible; Harvester/2.0; +https://example.com)", /Visitor +unlisted \(Harvester,/, 1],
  ["HarvesterBot", /Visitor +unlisted \(HarvesterBot,/, 1],
  ["unlisted", /Visitor +unlisted/, 1],
  ["sogou", /Visitor +sogou \(Sogou, search\)/, 0],
  ["partner", /Visitor +partner \(Partner, other\)/, 0],
  ["gptbot", /Training +OpenAI is not told: add crawlers/, 0],
])("--as %s is explained", async (name, expected, exitCode) => {
  const customCrawlers = [{ id: "partner", name: "Acme Site Checker", operator: "Partner", purpose: "other" }];
  const { stdout, code } = await runExplain({ crawlers: { unlisted: "block" }, customCrawlers }, "/", "--as", name);
  expect({ stdout, code }).toEqual({ stdout: expect.stringMatching(expected), code: exitCode });
});

test("a typo in an id is not identified as an unlisted bot", async () => {
  expect(await runExplain({}, "/", "--as", "gooblebot")).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('Did you mean "googlebot"'),
  });
});

test.each([{ verifiedOnly: true }, { inconclusive: "block" }])(
  "under %j, a genuine crawler that no method can verify is shown as refused",
  async (config) => {
    expect((await runExplain(config, "/", "--as", "mj12bot")).stdout).toMatch(
      /unverifiable.*\nDecision +block \(403\)/,
    );
    expect((await runExplain(config, "/", "--as", "googlebot")).stdout).toMatch(/verified.*\nDecision +allow/);
  },
);

test("shows the rate and concurrency limits that a request counts against", async () => {
  const config = { limits: { training: { requests: 60, seconds: 30, concurrency: 2 } } };
  expect((await runExplain(config, "/", "--as", "gptbot")).stdout).toMatch(
    /Limit +60 per 30 s \(limits\.training\)\nLimit +2 in flight per process \(limits\.training\)/,
  );
  expect((await runExplain(config, "/")).stdout).toMatch(/gptbot +training +allow +at most 60 per 30 s/);
});

test.each([
  ["curl", { automation: "block" }, /Visitor +curl \(automation\).*Decision +block/s],
  ["python-requests/2.32", { automation: "block" }, /Visitor +python-requests \(automation\).*Decision +block/s],
  ["no-user-agent", { automation: "block" }, /Visitor +no-user-agent \(automation\).*Decision +block/s],
  ["curl", { "*": "block" }, /Visitor +not a crawler.*Decision +allow/s],
])("--as %s under crawlers: %j", async (name, crawlers, expected) => {
  expect((await runExplain({ crawlers }, "/", "--as", name)).stdout).toMatch(expected);
});

const NOTES_CONFIG = {
  robots: { text: "User-agent: *\nDisallow: /admin\nDisallow: /api/\n" },
  routes: [
    { path: "/api", enforceRobots: false },
    { path: "/:language/settings", crawlers: { googlebot: "block" } },
    { path: "/drafts", crawlers: { googlebot: "block" } },
  ],
};

test.each([
  [
    "Slackbot-LinkExpanding 1.0",
    "/admin",
    /"Disallow: \/admin" for User-agent: \*.*does not enforce it on this crawler.*may obey/,
  ],
  ["googlebot", "/api/orders", /"Disallow: \/api\/".*enforceRobots: false/],
  ["googlebot", "/de/settings", /enforced but not published/],
  ["googlebot", "/drafts", /^$/],
  ["googlebot", "/admin", /^$/],
  ["adsbot-google", "/admin", /^$/],
])("for %s at %s, the note on robots.txt matches %s", async (name, url, expected) => {
  const { json } = await runExplain(NOTES_CONFIG, url, "--as", name, "--format", "json");
  expect(json.notes.join()).toMatch(expected);
});

test("the table of crawlers is followed by the notes on robots.txt", async () => {
  expect((await runExplain(NOTES_CONFIG, "/de/settings")).stdout).toContain(
    "Note for googlebot: The refusal is enforced but not published",
  );
});
