// The Next.js recipes under `basePath` and `i18n`. Routes for proxy.js may leave out those prefixes, as a `matcher` does.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { buildProject, CLIENTS, getInstalledPath, startServer } from "./support.js";

const NEXT = getInstalledPath("next/dist/bin/next");
const FIXTURES = "test/frameworks/fixtures";
const NEXT_START_ARGS = [NEXT, "start", "-H", "127.0.0.1"];
const PROXY_RECIPE = { name: "proxy", examples: [], omittedFiles: [], startArgs: NEXT_START_ARGS };
const SERVER_RECIPE = {
  name: "server",
  examples: ["examples/next-server"],
  omittedFiles: ["proxy.js", "instrumentation.js"],
  startArgs: ["server.js"],
};

describe.each([
  { ...PROXY_RECIPE, routePath: "/members" },
  { ...PROXY_RECIPE, routePath: "/site/members" },
  { ...SERVER_RECIPE, routePath: ["/site/members", "/site/:locale/members"] },
])("$name with the verifiedOnly route $routePath", ({ name, examples, omittedFiles, startArgs, routePath }) => {
  let directory;
  let server;
  beforeAll(async () => {
    directory = await buildProject(`next-i18n-${name}`, {
      sources: ["examples/next-proxy", ...examples, `${FIXTURES}/next`, `${FIXTURES}/next-i18n`],
      // `i18n` is an option of the pages router.
      omittedFiles: ["app", ...omittedFiles],
      buildArgs: [NEXT, "build"],
    });
    server = await startServer(directory, startArgs, { routes: [{ path: routePath, verifiedOnly: true }] });
    return server.stop;
  });

  test.each([
    "/site/members/shared-cache",
    "/site/en/members/shared-cache",
    "/site/fr-CA/members/shared-cache",
    "/site/FR-ca/members/shared-cache",
    "/site/_next/data/BUILD_ID/en/members/shared-cache.json",
    "/site/_next/data/BUILD_ID/fr-CA/members/shared-cache.json",
    "/site/members/photo.png",
  ])("serves %s to Googlebot and refuses a browser", async (pathTemplate) => {
    const path = pathTemplate.replace("BUILD_ID", readFileSync(join(directory, ".next/BUILD_ID"), "utf8"));
    expect((await server.get(path, CLIENTS.googlebot)).status).toBe(200);
    expect((await server.get(path, CLIENTS.browser)).status).toBe(403);
  });

  test("covers the optimized copy of its image, and no other image", async () => {
    const getImage = (source) => server.get(`/site/_next/image?url=${source}&w=640&q=75`, CLIENTS.browser);
    expect((await getImage("/site/photo.png")).status).toBe(200);
    expect((await getImage("/site/members/photo.png")).status).toBe(403);
  });
});
