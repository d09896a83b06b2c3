// What the configs of all proxies are generated from.
import { type ListenAddress, parseListenAddress } from "../../adapters/forward-auth/listen-address.js";
import { FAIL_OPEN_PARAMETER } from "../../adapters/forward-auth/protocol.js";
import { getResponseTimeoutMs } from "../../adapters/forward-auth/service.js";
import { listRuleLevels } from "../../config/levels.js";
import type { ParsedOptions } from "../../config/schema.js";
import { createIntegerSchema, parseOrThrow } from "../../config/schema-helpers.js";
import type { Gate } from "../../gate/gate.js";
import { createOptionError } from "../../util/option-error.js";

export interface ProxyFlags {
  readonly listen: string;
  readonly relayPort: string;
}

export interface ProxySettings {
  readonly serviceAddress: ListenAddress;
  /** Caddy and Traefik cannot continue after a failed auth request, so they send it through their own server on this port. */
  readonly relayPort: number;
  readonly responseTimeoutMs: number;
  /** The option path of the first `verifiedOnly: true`. If there is one, the proxy fails closed. */
  readonly verifiedOnlyPath: string | undefined;
  /** The query parameter that tells the service whether the proxy fails open. */
  readonly failParameter: string;
  /** The values of X-Robots-Tag at the top level. */
  readonly tagLines: readonly string[];
  /** One for each host, the most specific first, and a last one that matches any host. */
  readonly robotsSnapshots: readonly RobotsSnapshot[];
}

/** The robots.txt that the proxy serves while the service is down. */
export interface RobotsSnapshot {
  /** A regular expression for the Host header, valid in PCRE and RE2. It has no quote, brace or space. */
  readonly hostPattern: string;
  /** `undefined` if the upstream answers /robots.txt. */
  readonly text: string | undefined;
}

export interface ProxyConfig {
  /** The text of each file, by name. */
  readonly files: Readonly<Record<string, string>>;
  /** The lines to print after the files are written. */
  readonly instructions: readonly string[];
}

export const GENERATED_NOTICE = '# Written by "crawlgate proxy-config", which overwrites this file.';
export const OUTAGE_TEXT = "503 Service Unavailable";
export const OUTAGE_RETRY_SECONDS = 30;
export const CONNECT_TIMEOUT_MS = 500;
/** A CDN obeys these in preference to Cache-Control. */
export const CDN_CACHE_HEADERS = [
  "CDN-Cache-Control",
  "Cloudflare-CDN-Cache-Control",
  "Akamai-Cache-Control",
  "Surrogate-Control",
  "Edge-Control",
];

export async function createProxySettings(
  options: ParsedOptions,
  gate: Gate,
  flags: ProxyFlags,
): Promise<ProxySettings> {
  const serviceAddress = parseListenAddress(flags.listen);
  const relayPort = parseOrThrow(
    createIntegerSchema(1, 65_535),
    Number(flags.relayPort) || flags.relayPort,
    "--relay-port",
  );
  if ("port" in serviceAddress && serviceAddress.port === 0) {
    throw createOptionError("--listen", flags.listen, "must have the port that crawlgate serve listens on");
  }
  const [optionPath] = listRuleLevels(options).find(([, rules]) => rules.verifiedOnly) ?? [];
  const hosts = [...(options.hosts?.keys() ?? [])].sort(
    (a, b) => Number(a[0] === "*") - Number(b[0] === "*") || b.length - a.length,
  );
  const createSnapshot = async (host: string | undefined) => {
    const robots = await gate.getRobots(host);
    return {
      hostPattern: host === undefined ? "^" : createHostPattern(host),
      text: robots?.isServed ? robots.text : undefined,
    };
  };
  return {
    serviceAddress,
    relayPort,
    responseTimeoutMs: getResponseTimeoutMs(gate),
    verifiedOnlyPath: optionPath === undefined ? undefined : `${optionPath}verifiedOnly`,
    failParameter: optionPath === undefined ? FAIL_OPEN_PARAMETER : "fail=closed",
    tagLines: gate.policy.isEnforcing ? gate.policy.sites.defaultSite.config.basePolicy.tags.lines : [],
    robotsSnapshots: await Promise.all([...hosts, undefined].map(createSnapshot)),
  };
}

/** Throws if the relay would forward auth requests to itself. */
export function validateRelayPort({ serviceAddress, relayPort }: ProxySettings): void {
  if ("port" in serviceAddress && serviceAddress.port === relayPort) {
    throw createOptionError("--relay-port", relayPort, "must differ from the port of --listen");
  }
}

/** @param host A key of `hosts`, which is ASCII. */
function createHostPattern(host: string): string {
  const escapeCharacter = (character: string) => `\\x${character.charCodeAt(0).toString(16).padStart(2, "0")}`;
  const name = host
    .replace(/[^\w.*-]/g, escapeCharacter)
    .replaceAll(".", "[.]")
    .replace("*", ".*");
  return `(?i)^${name}[.]?(?::[0-9]*)?$`;
}
