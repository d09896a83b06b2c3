import { expect, test } from "vitest";
import { CATALOGUE } from "../../src/crawlers/catalogue.js";
import { createIdentify } from "../../src/crawlers/identify.js";
import { identify as identifyPublic, parseRobots } from "../../src/index.js";
import { BROWSER } from "../support/agents.js";
import { startSignedSite } from "../support/signed-site.js";
import { startSite } from "../support/site.js";

const identify = createIdentify(CATALOGUE, () => true);
const CURL = "curl/8.5.0";
const PYTHON_REQUESTS = "python-requests/2.32.3";
const ONE_PER_MINUTE = { requests: 1, seconds: 60 };

test.each([
  [CURL, "curl"],
  ["curl/7.64.1 (x86_64-apple-darwin20.0)", "curl"],
  ["Wget/1.21.4 (darwin23)", "wget"],
  [PYTHON_REQUESTS, "python-requests"],
  ["Python/3.12 aiohttp/3.9.1", "aiohttp"],
  ["Go-http-client/2.0", "go-http-client"],
  ["node", "node"],
  ["node-fetch/1.0 (+https://github.com/bitinn/node-fetch)", "node-fetch"],
  ["Apache-HttpClient/4.5.14 (Java/17.0.9)", "apache-httpclient"],
  ["InventorySync/2.0 axios/1.7.2", "axios"],
  [BROWSER.replace("Chrome", "HeadlessChrome"), "headlesschrome"],
  ["Mozilla/5.0 (Windows NT 10.0; Microsoft Windows 10.0.19045; en-US) PowerShell/7.4.1", "powershell"],
  ["", "no-user-agent"],
  ["-", "no-user-agent"],
  [undefined, "no-user-agent"],
])("%j is the automation client %s, which the public identify() omits", (userAgent, id) => {
  expect(identify(userAgent)).toMatchObject({ id, purpose: "automation" });
  expect(identifyPublic(userAgent)).toBeUndefined();
});

test.each([
  ["python-requests/2.32.3 GPTBot/1.2", "gptbot"],
  ["python-requests/2.32.3 ExampleBot/1.0", "unlisted"],
  ["Python-urllib/3.12 Scrapy/2.11", "scrapy"],
  ["http.rb/5.1.1 (Mastodon/4.2.0; +https://mastodon.example/)", "mastodon"],
  [`${BROWSER.replace("Chrome", "HeadlessChrome")} Chrome-Lighthouse`, "chrome-lighthouse"],
  ["Lightpanda/1.0", "lightpanda"],
])("a named bot takes precedence over its HTTP library: %s is %s", (userAgent, id) => {
  expect(identify(userAgent)?.id).toBe(id);
});

test.each([
  BROWSER,
  `${BROWSER} Java/1.8`,
  "okhttp/4.12.0",
  "Dalvik/2.1.0 (Linux; U; Android 14; Pixel 8 Build/AP1A)",
  "Dart/3.4 (dart:io)",
  "Ruby/4.1 CFNetwork/1494 Darwin/23.4.0",
  "Player/2.0 (Android 13) libcurl/8.1",
  "Client/1.11 (GraalVM/21; Java; custom)",
])("the browser or app %s is never an automation client", (userAgent) => {
  expect(identify(userAgent)).toBeUndefined();
});

test("a policy that does not name automation neither identifies curl nor records a visit", async () => {
  const site = await startSite({
    crawlers: { "*": "block", unlisted: "block" },
    robots: { text: "User-agent: curl\nDisallow: /" },
  });
  expect(await site.get("/", CURL)).toMatchObject({ status: 200, body: {} });
  expect((await site.get("/", CURL)).body.id).toBeUndefined();
  expect(site.visits).toEqual([]);
});

test.each([
  ["crawlers", { crawlers: { automation: "allow" } }],
  ["another client's id", { crawlers: { Wget: "block" } }],
  ["limits", { limits: { automation: ONE_PER_MINUTE } }],
  ["a route", { routes: [{ path: "/other", crawlers: { automation: "block" } }] }],
  ["a host's route", { hosts: { "a.example": { routes: [{ path: "/other", limits: { curl: ONE_PER_MINUTE } }] } } }],
  ["inheritWildcard", { robots: { text: "", inheritWildcard: ["wget"] } }],
])("naming automation in %s identifies curl", async (_, options) => {
  const site = await startSite(options);
  expect((await site.get("/", CURL)).body).toMatchObject({ id: "curl", purpose: "automation" });
});

test("gate.route() can block automation, also after updatePolicy", async () => {
  const site = await startSite({}, (app, gate) =>
    app.use(gate).use("/export", gate.route({ crawlers: { automation: "block" } })),
  );
  await site.gate.updatePolicy({ crawlers: { training: "block" } });
  expect({
    curlOnRoute: await site.getStatus("/export", CURL),
    curlElsewhere: await site.getStatus("/", CURL),
    browserOnRoute: await site.getStatus("/export", BROWSER),
  }).toEqual({ curlOnRoute: 403, curlElsewhere: 200, browserOnRoute: 200 });
});

test("a request without a User-Agent header is blocked as automation", async () => {
  const site = await startSite({ crawlers: { automation: "block" } });
  expect((await site.get("/").unset("User-Agent")).status).toBe(403);
});

test("a limit on automation throttles an HTTP library, and no browser", async () => {
  const site = await startSite({ limits: { automation: ONE_PER_MINUTE } });
  expect({
    first: await site.getStatus("/", PYTHON_REQUESTS),
    second: await site.getStatus("/", PYTHON_REQUESTS),
    browser: await site.getStatus("/", BROWSER),
  }).toEqual({ first: 200, second: 429, browser: 200 });
});

test('neither the selector "*" nor the * group applies to automation, but its own group does', async () => {
  const text = "User-agent: *\nDisallow: /\n\nUser-agent: Wget\nDisallow: /\n";
  const site = await startSite({ crawlers: { "*": "block", axios: "block" }, robots: { text } });
  expect({ curl: await site.getStatus("/", CURL), wget: await site.getStatus("/", "Wget/1.21") }).toEqual({
    curl: 200,
    wget: 403,
  });
});

test("parseRobots applies the * group to the token curl, as RFC 9309 requires", () => {
  expect(parseRobots("User-agent: *\nDisallow: /").isAllowed("/", "curl")).toBe(false);
});

test("a custom crawler with the id curl replaces the automation entry, and does not enable the others", async () => {
  const customCrawlers = [{ id: "curl", operator: "Example", purpose: "other" }];
  const site = await startSite({ customCrawlers, crawlers: { curl: "allow" } });
  expect((await site.get("/", CURL)).body.purpose).toBe("other");
  expect((await site.get("/", PYTHON_REQUESTS)).body.id).toBeUndefined();
});

test("a signed request with curl's User-Agent is its signer's, and an unsigned one is blocked", async () => {
  const site = await startSignedSite({ crawlers: { automation: "block" } });
  const signed = await site.request(await site.sign(), { userAgent: CURL });
  expect(signed.body.crawler).toMatchObject({ id: "chatgpt-agent", verification: "verified" });
  expect((await site.request({}, { userAgent: CURL })).status).toBe(403);
});

test("a cached User-Agent is identified once a later rule selects automation", () => {
  let isAutomationEnabled = false;
  const identifyClient = createIdentify(CATALOGUE, () => isAutomationEnabled);
  expect(identifyClient("curl/8.5.0")).toBeUndefined();
  isAutomationEnabled = true;
  expect(identifyClient("curl/8.5.0")?.id).toBe("curl");
});
