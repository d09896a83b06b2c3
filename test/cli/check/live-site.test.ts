import { expect, test } from "vitest";
import { startSite } from "../../support/site.js";
import { createConfigFiles, POLICY, runCli } from "../support.js";

async function checkSite(mount) {
  const site = await startSite(POLICY, mount);
  const { code, json } = await runCli(["check", `http://127.0.0.1:${site.port}/article`, "--format", "json"]);
  return { code, codes: json.findings.map((finding) => finding.code), ...json };
}

test("finds nothing on a site that serves its config", async () => {
  const { code, codes, crawlers } = await checkSite();
  expect({ code, codes }).toEqual({ code: 0, codes: [] });
  expect(Object.fromEntries(crawlers.map(({ id, noarchive }) => [id, noarchive]))).toEqual({
    amazonbot: ["header"],
    "amzn-searchbot": [],
    "amzn-user": [],
  });
});

test("shows the crawler's own status beside a visitor's", async () => {
  const refuseAmazonbot = (req, res, next) =>
    req.get("User-Agent").includes("Amazonbot") ? res.sendStatus(403) : next();
  const site = await startSite(POLICY, (app, gate) => app.use(gate, refuseAmazonbot));
  const { stdout } = await runCli(["check", `http://127.0.0.1:${site.port}/article`]);
  expect(stdout).toMatch(/amazonbot .* 403 \(200 as a visitor\) +header\namzn-searchbot .* 200 +no\n/);
});

test("reports a CDN's own Amazonbot group in front of the served file", async () => {
  const { text } = await (await startSite(POLICY)).get("/robots.txt");
  const { code, findings } = await checkSite((app, gate) =>
    app.get("/robots.txt", (_, res) => res.send(`User-agent: Amazonbot\nDisallow: /\n\n${text}`)).use(gate),
  );
  expect({ code, findings }).toMatchObject({
    code: 1,
    findings: [
      { code: "differs-from-config", line: 2, message: expect.stringMatching(/Amazonbot.*adds "Disallow: \/"/) },
    ],
  });
});

test.each([
  ["robots-redirected", (_, res) => res.redirect("/elsewhere.txt")],
  [
    "robots-not-served",
    (req, res, next) => (req.get("User-Agent").includes("Amzn-User") ? res.sendStatus(403) : next()),
  ],
])("reports %s", async (code, handler) => {
  expect((await checkSite((app, gate) => app.get("/robots.txt", handler).use(gate))).codes).toEqual([code]);
});

test.each([
  ["<META content='NoArchive' name=amazonbot>", []],
  ['<!-- <meta name="robots" content="noarchive"> --><meta name="bingbot" content="noarchive">', ["noarchive-missing"]],
])("on a page without the header that has %s finds %j", async (html, codes) => {
  expect((await checkSite((app, gate) => app.get("/article", (_, res) => res.send(html)).use(gate))).codes).toEqual(
    codes,
  );
});

test("finds noindex on a page that the live robots.txt disallows", async () => {
  const site = await startSite({ ...POLICY, robotsTag: "noindex" });
  const { json } = await runCli(["check", `http://127.0.0.1:${site.port}/admin`, "--format", "json"], {});
  expect(json.findings).toMatchObject([{ code: "noindex-disallowed" }]);
});

test("sends no request to another host that the site redirects to", async () => {
  const requestedUrls = [];
  const otherSite = await startSite({}, (app) => app.use((req, res) => res.json(requestedUrls.push(req.url))));
  const { untested } = await checkSite((app) =>
    app.use((req, res) => res.redirect(`http://127.0.0.1:${otherSite.port}${req.url}`)),
  );
  expect(requestedUrls).toEqual([]);
  expect(untested).toContainEqual(expect.stringContaining("which was not requested"));
});

test("does not take a 200 from onRefuse for a bypass", async () => {
  const site = await startSite({ ...POLICY, onRefuse: (_, res) => res.status(200).send("Subscribe") });
  const { json } = await runCli(["check", `http://127.0.0.1:${site.port}/premium`, "--format", "json"], {});
  expect(json).toMatchObject({ findings: [], untested: expect.arrayContaining([expect.stringContaining("onRefuse")]) });
});

test("reports a probe whose connection is closed as not tested", async () => {
  const { code, untested } = await checkSite((app, gate) =>
    app.get("/premium", (req) => req.socket.destroy()).use(gate),
  );
  expect({ code, untested }).toEqual({
    code: 0,
    untested: expect.arrayContaining([expect.stringContaining("cannot fetch")]),
  });
});

test("does not take the app's own no-store 404 for the refusal of a verifiedOnly route", async () => {
  const policy = { robots: {}, routes: [{ path: "/members", verifiedOnly: true }] };
  const site = await startSite(policy, (app, gate) =>
    app.get("/members", (_, res) => res.set("Cache-Control", "no-store").sendStatus(404)).use(gate),
  );
  const { json } = await runCli(
    ["check", `http://127.0.0.1:${site.port}/members`, "--format", "json"],
    createConfigFiles(policy),
  );
  expect(json).toMatchObject({
    passed: [],
    untested: expect.arrayContaining([expect.stringContaining("did not refuse a browser")]),
  });
});

test("report counts none of check's requests as a crawler's", async () => {
  const site = await startSite(POLICY);
  await runCli(["check", `http://127.0.0.1:${site.port}/article`]);
  expect(site.visits.length).toBeGreaterThan(3);
  const log = site.visits.map((visit) => JSON.stringify(visit)).join("\n");
  const files = { ...createConfigFiles(POLICY), "visits.jsonl": log };
  const { json } = await runCli(["report", "visits.jsonl", "--no-verify", "--format", "json"], files);
  expect(json).toMatchObject({ requests: site.visits.length, hits: 0, traps: [] });
});
