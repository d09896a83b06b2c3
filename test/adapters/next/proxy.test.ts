// `npm run check:frameworks` tests the same adapter in a production build of Next.js.
import { once } from "node:events";
import { createServer } from "node:http";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { crawlgate, getCrawler, setCrawlerHeader } from "../../../src/next.js";
import { BROWSER, GOOGLEBOT, GPTBOT } from "../../support/agents.js";
import { startDns } from "../../support/dns-server.js";
import { GOOGLE_IP, UNVERIFIED_IP } from "../../support/site.js";

const PROCESS_STATE = Symbol.for("crawlgate.next");
const GOOGLEBOT_HEADERS = { "user-agent": GOOGLEBOT, "x-forwarded-for": GOOGLE_IP };
const BROWSER_HEADERS = { "user-agent": BROWSER, "x-forwarded-for": UNVERIFIED_IP };
const MEMBERS_ONLY = { routes: [{ path: "/members", verifiedOnly: true }] };

/** Starts a server that calls the proxy as Next.js does. `sendRequest` resolves to the proxy's return value. */
async function startProxy(options = {}, appProxy = undefined) {
  const dns = await startDns();
  dns.addConfirmedName(GOOGLE_IP, "crawl-192-0-2-66.googlebot.com");
  const visits = [];
  const gate = crawlgate({
    trustProxy: "loopback",
    logger: { info() {}, warn() {} },
    onVisit: (visit) => visits.push(visit),
    verify: { ipLists: false, dns: { servers: [dns.address] } },
    ...options,
  });
  const proxy = gate.createProxy(appProxy);
  const callProxy = (path, headers) => proxy(new Request(`http://localhost:3000${path}`, { headers }));
  let pendingResponse;
  const server = createServer((req, res) => {
    req.headers["x-forwarded-for"] ??= req.socket.remoteAddress;
    pendingResponse = callProxy(req.url, req.headers);
    res.end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    gate.close();
    dns.stop();
    server.close().closeAllConnections();
    vi.unstubAllEnvs();
  });
  async function sendRequest(path, headers) {
    await fetch(`http://127.0.0.1:${server.address().port}${path}`, { headers });
    return pendingResponse;
  }
  return { gate, visits, sendRequest, callProxy };
}

/** Returns the request headers that Next.js would give the page. */
function getPageHeaders({ headers }) {
  const names = headers.get("x-middleware-override-headers").split(",");
  return new Headers(names.map((name) => [name, headers.get(`x-middleware-request-${name}`)]));
}

describe("the client IP", () => {
  test.each([
    ["Googlebot behind a trusted proxy", "loopback", GOOGLE_IP, "verified"],
    ["an impostor behind a trusted proxy", "loopback", UNVERIFIED_IP, "spoofed"],
    ["a direct visitor who forges X-Forwarded-For", "10.0.0.0/8", GOOGLE_IP, "unknown"],
    ["Googlebot behind a proxy that is not trusted", undefined, GOOGLE_IP, "unknown"],
  ])("%s", async (_, trustProxy, forwardedFor, verification) => {
    const { sendRequest, visits } = await startProxy({ trustProxy });
    await sendRequest("/", { "user-agent": GOOGLEBOT, "x-forwarded-for": forwardedFor });
    expect(visits).toMatchObject([{ verification }]);
  });

  test("the X-Forwarded-For that Next.js adds is not taken for a proxy's", async () => {
    const { sendRequest, visits } = await startProxy({ trustProxy: undefined });
    await sendRequest("/", { "user-agent": GOOGLEBOT });
    expect(visits).toMatchObject([{ evidence: "the client's address, 127.0.0.1, is not public" }]);
  });

  test.each([
    ["by default", {}, "", "unknown"],
    ["on Vercel", { trustProxy: "vercel" }, "1", "verified"],
    ["on Vercel without trustProxy", { trustProxy: undefined }, "1", "unknown"],
    ["with clientIp", { clientIp: () => GOOGLE_IP }, "", "verified"],
  ])("a request whose connection was not observed, %s", async (_, options, vercel, verification) => {
    const { callProxy, visits } = await startProxy(options);
    vi.stubEnv("VERCEL", vercel);
    await callProxy("/", { host: "site.test", ...GOOGLEBOT_HEADERS });
    expect(visits).toMatchObject([{ verification }]);
  });
});

describe("the identity header", () => {
  test("gives the page the crawler, and is removed from a browser's request", async () => {
    const { sendRequest } = await startProxy();
    const pageHeaders = getPageHeaders(await sendRequest("/", GOOGLEBOT_HEADERS));
    expect(getCrawler(pageHeaders)).toMatchObject({ id: "googlebot", verification: "verified", ip: GOOGLE_IP });

    const replayed = await sendRequest("/", {
      ...BROWSER_HEADERS,
      "crawlgate-identity": pageHeaders.get("crawlgate-identity"),
    });
    expect([...getPageHeaders(replayed).keys()].filter((name) => name.startsWith("crawlgate"))).toEqual([]);
  });

  test.each([
    ["the same CRAWLGATE_SECRET", "secret", "secret", "googlebot"],
    ["another CRAWLGATE_SECRET", "secret", "other", undefined],
    ["no CRAWLGATE_SECRET", "", "", undefined],
  ])("in a second process with %s", (_, firstSecret, secondSecret, expectedId) => {
    onTestFinished(() => void vi.unstubAllEnvs());
    const emitWarning = vi.spyOn(process, "emitWarning").mockImplementation(() => {});
    const req = { headers: {}, crawler: { id: "googlebot" } };
    delete globalThis[PROCESS_STATE];
    vi.stubEnv("CRAWLGATE_SECRET", firstSecret);
    setCrawlerHeader(req);
    delete globalThis[PROCESS_STATE];
    vi.stubEnv("CRAWLGATE_SECRET", secondSecret);
    getCrawler(req.headers);
    expect(getCrawler(req.headers)?.id).toBe(expectedId);
    expect(emitWarning).toHaveBeenCalledTimes(expectedId ? 0 : 1);
  });

  test.each(["x", ".", "e30.", "é.é", `e30.${"A".repeat(43)}`])("the value %j is ignored", (value) => {
    vi.spyOn(process, "emitWarning").mockImplementation(() => {});
    expect(getCrawler({ "crawlgate-identity": value })).toBeUndefined();
  });

  test("getCrawler rejects a promise of headers", () => {
    expect(() => getCrawler(Promise.resolve(new Headers()))).toThrow("await headers()");
  });
});

describe("the response", () => {
  test.each([
    ["a browser", "/", BROWSER_HEADERS, null],
    ["Googlebot", "/", GOOGLEBOT_HEADERS, "private, no-store"],
    ["Googlebot", "/_next/static/a.js", GOOGLEBOT_HEADERS, "private, no-cache"],
  ])("Cache-Control for %s at %s", async (_, path, headers, expected) => {
    const { sendRequest } = await startProxy();
    expect((await sendRequest(path, headers)).headers.get("cache-control")).toBe(expected);
  });

  test("only a refusal's visit has a status, and onRefuse writes it", async () => {
    const { sendRequest, visits } = await startProxy({
      crawlers: { gptbot: "block" },
      onRefuse: () => new Response("custom"),
    });
    await sendRequest("/", GOOGLEBOT_HEADERS);
    expect(await (await sendRequest("/", { "user-agent": GPTBOT })).text()).toBe("custom");
    expect(Object.fromEntries(visits.map(({ id, status }) => [id, status]))).toStrictEqual({
      googlebot: undefined,
      gptbot: 403,
    });
  });

  test.each([
    ["/members/a.png", "http://localhost:3000/members/a.png"],
    ["/public.png", null],
    ["https://other.test/members/a.png", null],
    ["/.//members/a.png", null],
  ])("the optimized image of %s redirects to %s", async (source, location) => {
    const { sendRequest } = await startProxy(MEMBERS_ONLY);
    const { headers } = await sendRequest(`/_next/image?url=${encodeURIComponent(source)}`, GOOGLEBOT_HEADERS);
    expect(headers.get("location")).toBe(location);
  });

  test.each([
    ["/robots.txt", 200],
    ["/.well-known/acme-challenge/token", 404],
  ])("under verifiedOnly, %s does not reach a catch-all page", async (path, status) => {
    const { sendRequest } = await startProxy({ verifiedOnly: true });
    const response = await sendRequest(path, BROWSER_HEADERS);
    expect({ status: response.status, continues: response.headers.has("x-middleware-next") }).toEqual({
      status,
      continues: false,
    });
  });
});

describe("the app's own proxy", () => {
  test("does not run for a refused request", async () => {
    const appProxy = vi.fn();
    const { sendRequest } = await startProxy(MEMBERS_ONLY, appProxy);
    expect(await sendRequest("/members", BROWSER_HEADERS)).toMatchObject({ status: 403 });
    expect(appProxy).not.toHaveBeenCalled();
  });

  test("keeps its rewrite and its request headers, to which the identity is added", async () => {
    const headers = {
      "x-middleware-rewrite": "http://localhost:3000/en",
      "x-middleware-override-headers": "x-locale",
      "x-middleware-request-x-locale": "en",
    };
    const { sendRequest } = await startProxy({}, () => new Response(null, { headers }));
    const response = await sendRequest("/", GOOGLEBOT_HEADERS);
    expect(response.headers.get("x-middleware-rewrite")).toBe("http://localhost:3000/en");
    expect(Object.fromEntries(getPageHeaders(response))).toEqual({
      "x-locale": "en",
      "crawlgate-identity": expect.any(String),
    });
  });

  test("can read the crawler and respond, and the visit then has its status", async () => {
    const { sendRequest, visits } = await startProxy(
      {},
      ({ headers }) => new Response(getCrawler(headers).id, { status: 402 }),
    );
    const response = await sendRequest("/", GOOGLEBOT_HEADERS);
    expect({ text: await response.text(), caching: response.headers.get("cache-control") }).toEqual({
      text: "googlebot",
      caching: "private",
    });
    expect(visits).toMatchObject([{ status: 402 }]);
  });
});

test("concurrency is an error, also in updatePolicy", async () => {
  const routes = [{ path: "/a", limits: { gptbot: { concurrency: 2 } } }];
  const message = /routes\[0\]\.limits\.gptbot\.concurrency.*proxy\.js/;
  await expect(startProxy({ routes })).rejects.toThrow(message);
  await expect((await startProxy()).gate.updatePolicy({ routes })).rejects.toThrow(message);
});

describe("getMetaTags", () => {
  const options = {
    robotsTag: { amazonbot: "noarchive" },
    routes: [{ path: "/drafts", robotsTag: { "*": "noindex" } }],
    hosts: { "docs.example.com": { robotsTag: { "*": "nofollow" } } },
  };

  test.each([
    ["/", { name: "amazonbot", content: "noarchive" }],
    ["/drafts/1", { name: "robots", content: "noindex" }],
    [new URL("https://docs.example.com/"), { name: "robots", content: "nofollow" }],
  ])("returns the tags of %s", async (url, tag) => {
    expect((await startProxy(options)).gate.getMetaTags(url)).toContainEqual(tag);
  });

  test("returns none in report mode", async () => {
    expect((await startProxy({ ...options, mode: "report" })).gate.getMetaTags("/")).toEqual([]);
  });
});

describe("under basePath and a locale", () => {
  const routes = [
    { path: "/", crawlers: { training: "block" } },
    { path: "/blog", crawlers: { training: "allow" } },
    { path: "/site/fr/news", crawlers: { training: "allow" } },
    { path: "/site/blog/drafts", crawlers: { training: "block" } },
  ];

  test.each([
    ["/site/fr/about", 403],
    ["/site/fr/blog/a", 200],
    ["/site/fr/news/a", 200],
    ["/site/fr/blog/drafts/a", 403],
    ["/site/french/blog/a", 403],
  ])("the longest route for %s applies, whichever prefixes it has: %i", async (path, expectedStatus) => {
    const { gate } = await startProxy({ routes });
    const request = new Request(`http://localhost:3000${path}`, { headers: { "user-agent": GPTBOT } });
    const response = await gate.createProxy()(Object.assign(request, { nextUrl: { basePath: "/site", locale: "fr" } }));
    expect(response.status).toBe(expectedStatus);
  });
});
