// How proxy.js tells Next.js to continue. These are the headers that `NextResponse.next()` writes.
import type { EvaluationResult } from "../../gate/evaluation-result.js";
import { addHeaderChanges } from "../fetch/response.js";
import { SIGNED_IDENTITY_HEADER } from "./identity-header.js";
import { getBasePath } from "./request.js";

const CONTINUE_HEADER = "x-middleware-next";
const REWRITE_HEADER = "x-middleware-rewrite";
/** Lists the request headers that the page gets. Each value is in a header with `REQUEST_HEADER_PREFIX`. */
const REQUEST_HEADER_LIST = "x-middleware-override-headers";
const REQUEST_HEADER_PREFIX = "x-middleware-request-";

/** A page can still overwrite Cache-Control, as `getServerSideProps` may. CDNs and nginx obey these in preference. */
const SHARED_CACHE_HEADERS = {
  "CDN-Cache-Control": "no-store",
  "Vercel-CDN-Cache-Control": "no-store",
  "Surrogate-Control": "no-store",
  "X-Accel-Expires": "0",
};

export function createContinueResponse(): Response {
  return new Response(null, { headers: { [CONTINUE_HEADER]: "1" } });
}

/** True if Next.js goes on to a page, whose response the proxy never sees. */
export function continuesToPage({ headers }: Response): boolean {
  return headers.has(CONTINUE_HEADER) || headers.has(REWRITE_HEADER);
}

/** Returns a copy of `response` that gives the page the headers of `request`, and the page's response the gate's headers. */
export function addPageHeaders(response: Response, request: Request, result: EvaluationResult): Response {
  const copy = addHeaderChanges(new Response(null, response), result);
  const { headers } = copy;
  // If the app's own proxy has listed the headers, only the identity is added.
  const names = new Set(headers.get(REQUEST_HEADER_LIST)?.split(","));
  const hasAppList = names.size > 0;
  for (const [name, value] of request.headers) {
    if (hasAppList && name !== SIGNED_IDENTITY_HEADER) continue;
    names.add(name);
    headers.set(REQUEST_HEADER_PREFIX + name, value);
  }
  headers.set(REQUEST_HEADER_LIST, [...names].join(","));

  if (result.caching) {
    // This value replaces the page's, which may be `no-store`. Only a build asset is known to be storable.
    const { path } = result.resolved.request.target;
    const isBuildAsset = path.startsWith(`${getBasePath(request)}/_next/static/`);
    headers.set("Cache-Control", isBuildAsset ? "private, no-cache" : "private, no-store");
    for (const [name, value] of Object.entries(SHARED_CACHE_HEADERS)) headers.set(name, value);
  }
  return copy;
}

/**
 * Redirects a request for an optimized `verifiedOnly` image to its source. The optimizer would fetch the source without the
 * crawler's identity, and it marks every response `public`. Returns `undefined` for any other request.
 */
export function createImageRedirect(request: Request, { resolved, match }: EvaluationResult): Response | undefined {
  if (!match || !resolved.policy.verifiedOnly) return undefined;
  const url = new URL(request.url);
  const sourceUrl = url.pathname.includes("/_next/image") && URL.parse(url.searchParams.get("url") ?? "//", url.href);
  // Next.js makes the location relative, and a path that starts with `//` would then name a host.
  const isLocalSource = sourceUrl && sourceUrl.origin === url.origin && !sourceUrl.pathname.startsWith("//");
  return isLocalSource ? Response.redirect(sourceUrl, 307) : undefined;
}
