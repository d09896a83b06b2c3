// Resolves the host that a request is for. A proxy may rewrite Host and send the original in X-Forwarded-Host, or keep
// Host and pass on an X-Forwarded-Host that the visitor wrote, and the app may read either header.
import { isIP } from "node:net";

/** The parts of a request that name a host. Each may have a port. */
interface HostHeaders {
  readonly host: string | undefined;
  /** HTTP/2's `:authority`, or the host of a Fetch API request's URL. */
  readonly authority: string | undefined;
  readonly forwardedHost: string | undefined;
  /** True if `forwardedHost` came from a trusted proxy. */
  readonly isForwardedHostTrusted: boolean;
  readonly rawTarget: string;
}

/** The options that host resolution depends on, compiled. */
export interface HostSettings {
  readonly trustForwardedHost: boolean;
  /** The keys of `hosts`. */
  readonly hostPatterns: ReadonlyMap<string, true>;
  /** `verify.signatures.hostnames`, without ports. */
  readonly signatureHostPatterns: ReadonlyMap<string, true>;
}

export interface ResolvedHost {
  /** The name that selects the rules, and that visits and signatures use. It has no port. */
  readonly name: string | undefined;
  /** The request's other non-internal names. The app may serve one of them instead of `name`. */
  readonly otherNames: readonly string[];
  /** The non-internal names in Host and `:authority` that `name` overrides. A shared cache may store the response under them. */
  readonly overriddenNames: readonly string[];
  /** The values, with ports, from which `name` was selected. */
  readonly authorities: readonly string[];
}

const MAX_HOSTNAME_LENGTH = 254;
const MAX_APPENDED_HOST_COUNT = 4;
/** A single label, or a name under a suffix that public DNS never resolves. */
const INTERNAL_NAME = /^[^.]*$|\.(?:internal|local|localhost|localdomain|lan|svc|consul|flycast|home\.arpa)\.?$/i;
/** Every framework parses such a value the same way. */
const PLAIN_AUTHORITY = /^[\w.-]*(?::\d*)?$/;
/** An absolute target, or `//host/path`, in which `new URL(req.url, base)` also finds a host. */
const TARGET_AUTHORITY = /^(?:[a-z][a-z\d+.-]*:[/\\]*|[/\\]{2,})([^/\\?#]+)/i;
const NO_NAMES: readonly string[] = [];

/** Compiles `hosts`, `verify.signatures.hostnames` and `trustForwardedHost`. */
export function createHostSettings(
  hostKeys: Iterable<string>,
  signatureHostnames: readonly string[],
  trustForwardedHost: boolean,
): HostSettings {
  const indexPatterns = (patterns: readonly string[]) =>
    new Map(patterns.map((pattern) => [stripPort(pattern), true] as const));
  return {
    trustForwardedHost,
    hostPatterns: indexPatterns([...hostKeys]),
    signatureHostPatterns: indexPatterns(signatureHostnames),
  };
}

/** Host selects the rules if the options name it. Otherwise a trusted proxy's X-Forwarded-Host does. */
export function resolveHost(headers: HostHeaders, settings: HostSettings): ResolvedHost {
  const { host, authority, forwardedHost, isForwardedHostTrusted, rawTarget } = headers;
  const targetAuthority = TARGET_AUTHORITY.exec(rawTarget)?.[1];
  const directAuthority = host ?? authority;
  const hasOneName =
    (authority ?? directAuthority) === directAuthority &&
    (forwardedHost ?? directAuthority) === directAuthority &&
    targetAuthority === undefined;
  if (hasOneName && PLAIN_AUTHORITY.test(directAuthority ?? "")) return createSingleHost(directAuthority);

  const forwarded = splitHostList(forwardedHost);
  const trustedForwarded = isForwardedHostTrusted ? forwarded.toReversed() : [];
  const isForwardedHostOnly = settings.trustForwardedHost && trustedForwarded.length > 0;
  const directAuthorities = isForwardedHostOnly ? [] : [host, authority].filter((value) => value !== undefined);
  const directName = selectName(directAuthorities, settings);
  const forwardedName = selectName(trustedForwarded, settings);
  const name =
    forwardedName !== undefined && overridesHost(forwardedName, directName, settings) ? forwardedName : directName;

  const parseOtherNames = (values: readonly string[]) =>
    [...new Set(values.flatMap(parseHostNames))].filter(
      (otherName) =>
        normalizeHostName(otherName) !== normalizeHostName(name ?? "") &&
        getHostRank(otherName, settings) > HOST_RANK.internal,
    );
  const otherAuthorities =
    isForwardedHostOnly || targetAuthority === undefined ? forwarded : [...forwarded, targetAuthority];
  return {
    name,
    otherNames: parseOtherNames([
      ...directAuthorities.flatMap(splitHostList),
      ...directAuthorities,
      ...otherAuthorities,
    ]),
    overriddenNames: parseOtherNames(directAuthorities),
    authorities: [...directAuthorities, ...trustedForwarded],
  };
}

/** The result for a request that names one host, or none. */
export function createSingleHost(authority: string | undefined): ResolvedHost {
  return {
    name: authority && stripPort(authority),
    otherNames: NO_NAMES,
    overriddenNames: NO_NAMES,
    authorities: authority ? [authority] : NO_NAMES,
  };
}

/** Returns the entry for a lower-case `name`: its own, or else that of the nearest `*.` pattern above it. */
export function findHostEntry<Entry>(entries: ReadonlyMap<string, Entry>, name: string): Entry | undefined {
  let entry = entries.get(name);
  for (let dotIndex = name.indexOf("."); !entry && dotIndex >= 0; dotIndex = name.indexOf(".", dotIndex + 1)) {
    entry = entries.get(`*${name.slice(dotIndex)}`);
  }
  return entry;
}

/** Returns `name` as a lookup key: in lower case, without a trailing dot, and at most `MAX_HOSTNAME_LENGTH` long. */
export function normalizeHostName(name: string): string {
  return name.slice(-MAX_HOSTNAME_LENGTH, name.endsWith(".") ? -1 : undefined).toLowerCase();
}

const HOST_RANK = { internal: 0, unconfigured: 1, signatureHostname: 2, wildcardEntry: 3, exactEntry: 4 };

/** A `*.` entry ranks below an exact one, because it may also match the name to which a proxy rewrites Host. */
function getHostRank(name: string, { hostPatterns, signatureHostPatterns }: HostSettings): number {
  const key = normalizeHostName(name);
  if (hostPatterns.has(key)) return HOST_RANK.exactEntry;
  if (findHostEntry(hostPatterns, key)) return HOST_RANK.wildcardEntry;
  if (findHostEntry(signatureHostPatterns, key)) return HOST_RANK.signatureHostname;
  return isInternalHostName(key) ? HOST_RANK.internal : HOST_RANK.unconfigured;
}

/** True for an IP address, or a name such as a proxy uses for its upstream. `name` has no port. */
export function isInternalHostName(name: string): boolean {
  return INTERNAL_NAME.test(name) || name[0] === "[" || isIP(name) !== 0;
}

function overridesHost(forwardedName: string, directName: string | undefined, settings: HostSettings): boolean {
  if (directName === undefined) return true;
  const directRank = getHostRank(directName, settings);
  const forwardedRank = getHostRank(forwardedName, settings);
  return forwardedRank > directRank || (forwardedRank === directRank && directRank <= HOST_RANK.unconfigured);
}

/** The first of `authorities` that is not internal, or else the first, without its port. */
function selectName(authorities: readonly string[], settings: HostSettings): string | undefined {
  const names = authorities.map(stripPort);
  return names.find((name) => getHostRank(name, settings) > HOST_RANK.internal) ?? names[0];
}

/** Express and Koa read the first entry of a list, Fastify reads the last, and each proxy may append one. */
function splitHostList(list: string | undefined): string[] {
  const entries = list?.split(",") ?? [];
  return [...entries.slice(0, 1), ...entries.slice(1).slice(-MAX_APPENDED_HOST_COUNT)]
    .map((entry) => entry.trim())
    .filter(Boolean);
}

/** Express cuts `authority` at the first colon. Koa and Hono use the URL parser, which drops `user@` and decodes `%66`. */
function parseHostNames(authority: string): string[] {
  const urlHostname = PLAIN_AUTHORITY.test(authority) ? undefined : URL.parse(`http://${authority}`)?.hostname;
  return urlHostname ? [stripPort(authority), urlHostname] : [stripPort(authority)];
}

function stripPort(authority: string): string {
  const colonIndex = authority.indexOf(":", authority[0] === "[" ? authority.indexOf("]") : 0);
  return colonIndex < 0 ? authority : authority.slice(0, colonIndex);
}

/** The warning for a request whose names have different rules. */
export function describeHostConflict({ name, otherNames }: ResolvedHost): string {
  const quoteName = (hostName = "") => JSON.stringify(hostName.slice(0, MAX_HOSTNAME_LENGTH));
  return (
    `A request names the hosts ${quoteName(name)} and ${otherNames.map((otherName) => quoteName(otherName)).join(", ")}, which have different rules. ` +
    "The gate applied the rules of the first, and verifiedOnly of each. Have your proxy overwrite X-Forwarded-Host. " +
    "If it also rewrites Host, trust it in trustProxy and set trustForwardedHost: true."
  );
}
