import { posix } from "node:path";

/** The path and query of a request. */
export interface RequestTarget {
  /** The path as sent, from the root of the site. */
  readonly path: string;
  /** The query with its `?`, or an empty string. */
  readonly query: string;
  /** True if Express could parse a different path from the target under each mount path. No browser or crawler sends such a target. */
  readonly isAmbiguous: boolean;
  /** True under forward auth, where the app may be in Java or PHP and the gate never sees its response. */
  readonly isForwardAuth?: boolean;
  /** Under Next.js, returns a lower-case path without its `basePath` or locale. Routes match those paths too. */
  readonly getAppPaths?: ((path: string) => string[]) | undefined;
}

const MAX_MOUNT_DEPTH = 8;
const ORIGIN = /^[a-z][a-z0-9+.-]*:\/\/[^/?#]*/i;
const PLAIN_ORIGIN = /^https?:\/\/(?:[\w-]{1,63}(?:\.[\w-]{1,63})*\.?|\[[0-9a-f:.]+\])(?::\d+)?$/i;
/** Express passes unusual targets to `url.parse`, which finds a host in `//a@b` and percent-encodes these characters, shifting the mount offset. */
const PATH_SHIFTING_SYNTAX = /(?:\/\/|\\)[^/\\]*@|["'<>^`{|}\s]/;
const PATH_PARAMETERS = /(?:;|%3b[\w.-]+(?:=|%3d))[^/]*/gi;

/** Parses a request target as Express does. `mountPath` is the prefix that a router has already removed from it. */
export function parseTarget(target: string, mountPath = ""): RequestTarget {
  if (target[0] === "/" && !target.includes("#")) return splitPathAndQuery(mountPath + target);

  const origin = ORIGIN.exec(target)?.[0] ?? "";
  const { path, query } = splitPathAndQuery(target.slice(origin.length).split("#", 1)[0] as string);
  const isAmbiguous = PATH_SHIFTING_SYNTAX.test(path) || (origin !== "" && !PLAIN_ORIGIN.test(origin));
  return { path: mountPath + path.replaceAll("\\", "/").replace(/^\/?/, "/"), query, isAmbiguous };
}

function splitPathAndQuery(target: string): RequestTarget {
  const queryStart = target.indexOf("?");
  if (queryStart < 0) return { path: target, query: "", isAmbiguous: false };
  return { path: target.slice(0, queryStart), query: target.slice(queryStart), isAmbiguous: false };
}

/** True if `express.static` could resolve `path` to a different path. */
export function hasPathVariants(path: string): boolean {
  return /[^ -$&-[\]-~]|\/[/.]/.test(path);
}

/** Express 4 drops a doubled slash after a mount path, and keeps dot segments. Mount paths match from the left, and so do the variants. */
export function getCollapsedSlashVariants(path: string): string[] {
  const variants: string[] = [];
  for (let variant = path; variant.includes("//"); variants.push(variant))
    variant = variant.replace(variants.length < MAX_MOUNT_DEPTH ? /\/{2,}/ : /\/{2,}/g, "/");
  return variants;
}

/** The other paths to which `express.static` resolves `decoded`: on POSIX, and on Windows, where `backslash` is also a separator. */
export function getResolvedPaths(decoded: string, backslash?: string): string[] {
  const resolved = /\/[/.]/.test(decoded) ? [posix.normalize(decoded)] : [];
  if (backslash && decoded.includes(backslash)) resolved.push(posix.normalize(decoded.replaceAll(backslash, "/")));
  return resolved;
}

/** The pathname of `new URL(req.url, base)`, if it may differ from `path`. That parser reads `//a/b` as the path `/b` of the host `a`. */
export function getUrlPathname(path: string): string | undefined {
  return /^\/\/|\\|\/(?:\.|%2e)/i.test(path) ? URL.parse(path, "http://host")?.pathname : undefined;
}

/** Removes each path segment's parameters, which may hold secrets: `/cart;jsessionid=1A2B/items`, also with `%3B` for `;`. */
export function stripPathParameters(path: string): string {
  return path.includes(";") || path.includes("%") ? path.replace(PATH_PARAMETERS, "") : path;
}
