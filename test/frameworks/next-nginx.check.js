// The proxy.js recipe behind nginx's cache, at the root and under a `basePath`.
import { beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { routes as uncachedRoutes } from "../../examples/next-proxy/uncached-routes.js";
import { BROWSER, GOOGLEBOT, GPTBOT } from "../support/agents.js";
import { startNginx } from "../support/nginx.js";
import { GOOGLE_IP, UNVERIFIED_IP } from "../support/site.js";
import { buildProject, getInstalledPath, startServer } from "./support.js";

const NEXT = getInstalledPath("next/dist/bin/next");
const FIXTURES = "test/frameworks/fixtures";

describe.each([
  ["next-nginx", "", []],
  ["next-base-path", "/site", [`${FIXTURES}/next-base-path`]],
])("%s", (name, basePath, extraSources) => {
  let directory;
  let server;
  beforeAll(async () => {
    const sources = ["examples/next-proxy", `${FIXTURES}/next`, ...extraSources];
    directory = await buildProject(name, { sources, buildArgs: [NEXT, "build"] });
    const routes = [
      { path: `${basePath}/article`, privateCache: true },
      { path: `${basePath}/members`, verifiedOnly: true },
    ];
    server = await startServer(directory, [NEXT, "start", "-H", "127.0.0.1"], { routes });
    return server.stop;
  });

  test("the cache never gives Googlebot's copy of a paywalled page to a browser", async () => {
    const get = await startNginx(server.port);
    expect((await get(`${basePath}/article`, GOOGLEBOT, GOOGLE_IP)).text).toContain("The whole story");
    const { text } = await get(`${basePath}/article`, BROWSER, UNVERIFIED_IP);
    expect(text).toContain("Subscribe to read on");
    expect(text).not.toContain("The whole story");
    expect((await get(`${basePath}/article`, GPTBOT, UNVERIFIED_IP)).status).toBe(403);
  });

  test.each(["/members/report", "/members/shared-cache", "/members/photo.png"])(
    "%s is served to Googlebot, and then refused to a browser and a forger",
    async (path) => {
      const get = await startNginx(server.port);
      expect((await get(basePath + path, GOOGLEBOT, GOOGLE_IP)).status).toBe(200);
      expect((await get(basePath + path, BROWSER, UNVERIFIED_IP)).status).toBe(403);
      const forged = await get(basePath + path, GOOGLEBOT, UNVERIFIED_IP, { "X-Forwarded-For": GOOGLE_IP });
      // Two public addresses in X-Forwarded-For make the claim `unknown`, which `verifiedOnly` answers with 503.
      expect(forged.status).toBe(503);
    },
  );

  test("the image optimizer does not serve a verifiedOnly image to a browser", async () => {
    const get = await startNginx(server.port);
    const getImage = (source) =>
      get(`${basePath}/_next/image?url=${encodeURIComponent(basePath + source)}&w=640&q=75`, BROWSER, UNVERIFIED_IP);
    expect((await getImage("/photo.png")).status).toBe(200);
    expect((await getImage("/members/photo.png")).status).toBe(403);
  });

  test("a public page is cached for browsers, with its tag", async () => {
    const get = await startNginx(server.port);
    await get(`${basePath}/cacheable`, BROWSER, UNVERIFIED_IP);
    const response = await get(`${basePath}/cacheable`, BROWSER, UNVERIFIED_IP);
    expect(response).toMatchObject({ status: 200, cache: "HIT", tag: "amazonbot: noarchive" });
  });

  test("with the recipe for a cache, a blocked crawler gets no static page, and the build's assets are cached", async () => {
    const uncachedServer = await startServer(directory, [NEXT, "start", "-H", "127.0.0.1"], { routes: uncachedRoutes });
    onTestFinished(uncachedServer.stop);
    const get = await startNginx(uncachedServer.port);
    const { text } = await get(`${basePath}/cacheable`, BROWSER, UNVERIFIED_IP);
    expect((await get(`${basePath}/cacheable`, GPTBOT, UNVERIFIED_IP)).status).toBe(403);

    const [assetPath] = /[\w/]*\/_next\/static\/[\w/.~-]+\.js/.exec(text);
    await get(assetPath, BROWSER, UNVERIFIED_IP);
    expect(await get(assetPath, BROWSER, UNVERIFIED_IP)).toMatchObject({ status: 200, cache: "HIT" });
  });
});
