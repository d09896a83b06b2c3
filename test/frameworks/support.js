import { cpSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, inject } from "vitest";
import { BROWSER, GOOGLEBOT, GPTBOT } from "../support/agents.js";
import { startDns } from "../support/dns-server.js";
import { runNode } from "../support/programs.js";
import { startServerProcess } from "../support/server-process.js";
import { GOOGLE_IP, UNVERIFIED_IP } from "../support/site.js";

const createClient = (userAgent, ip) => ({ "User-Agent": userAgent, "X-Forwarded-For": ip });
/** The headers of each client's request, as a proxy on loopback forwards it. */
export const CLIENTS = {
  browser: createClient(BROWSER, UNVERIFIED_IP),
  googlebot: createClient(GOOGLEBOT, GOOGLE_IP),
  impostor: createClient(GOOGLEBOT, UNVERIFIED_IP),
  gptbot: createClient(GPTBOT, UNVERIFIED_IP),
};

/** The example's own options, with DNS on loopback and the overrides in TEST_OPTIONS. */
const CONFIG_WRAPPER = `import options from "./example.config.js";
export default {
  ...options,
  verify: { ipLists: false, dns: { servers: [process.env.TEST_DNS_SERVER] } },
  onVisit: (visit) => console.log(JSON.stringify(visit)),
  ...JSON.parse(process.env.TEST_OPTIONS ?? "{}"),
};`;
const IMAGE = Buffer.from(
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==",
  "base64",
);

const dns = await startDns();
dns.addConfirmedName(GOOGLE_IP, "crawl-192-0-2-66.googlebot.com");
const ENVIRONMENT = {
  PATH: process.env.PATH,
  NODE_ENV: "production",
  NO_COLOR: "1",
  NEXT_TELEMETRY_DISABLED: "1",
  ASTRO_TELEMETRY_DISABLED: "1",
  TEST_DNS_SERVER: dns.address,
};

/** Returns the path of a file in the installed `node_modules`. */
export function getInstalledPath(path) {
  return join(inject("installDirectory"), "node_modules", path);
}

/** Copies `sources` over each other, deletes `omittedFiles`, and runs the build. Resolves to the project's directory. */
export async function buildProject(name, { sources, omittedFiles = [], buildArgs }) {
  const directory = join(inject("installDirectory"), name);
  rmSync(directory, { recursive: true, force: true });
  for (const source of sources) cpSync(source, directory, { recursive: true });
  for (const file of omittedFiles) rmSync(join(directory, file), { recursive: true });
  renameSync(join(directory, "crawlgate.config.mjs"), join(directory, "example.config.js"));
  writeFileSync(join(directory, "crawlgate.config.mjs"), CONFIG_WRAPPER);
  writeFileSync(join(directory, "public/photo.png"), IMAGE);
  cpSync(join(directory, "public/photo.png"), join(directory, "public/members/photo.png"));

  const { code, stdout, stderr } = await runNode(buildArgs, { cwd: directory, env: ENVIRONMENT, timeout: 500_000 });
  expect(code, stdout + stderr).toBe(0);
  expect(stdout + stderr).not.toMatch(/warning/i);
  return directory;
}

/** Runs Node with `args` in `directory`, and resolves once it has responded to a request. */
export async function startServer(directory, args, options = {}) {
  const env = { ...ENVIRONMENT, TEST_OPTIONS: JSON.stringify(options) };
  const server = await startServerProcess(args, { cwd: directory, env });
  await server.get("/robots.txt", CLIENTS.browser);
  return server;
}
