// Tests whether a client can open a `verifiedOnly` route by writing a crawler's address in X-Forwarded-For.
import type { ParsedOptions } from "../../config/schema.js";
import type { Crawler } from "../../crawlers/crawler.js";
import { MAX_FORWARDED_ENTRIES } from "../../http/forwarding-headers.js";
import { parseAddress } from "../../http/ip-address.js";
import { isPublicAddress } from "../../http/ip-range.js";
import { readTextFile } from "../../util/watch-file.js";
import { IP_LIST_FORMAT } from "../../verify/ip-list/parse.js";
import { createUserAgent } from "../simulate.js";
import { addCacheBuster, isGateRefusal, type ProbeContext } from "./access-probes.js";
import type { ProbeResult } from "./check-report.js";
import { isSuccess } from "./site-client.js";

/** Addresses from the operators' own examples of DNS verification. They appear in a header only, and are never contacted. */
const DOCUMENTED_ADDRESSES = new Map([
  ["googlebot", "66.249.66.1"],
  ["bingbot", "157.55.33.18"],
  ["applebot", "17.58.101.179"],
]);
/** Stands for an ordinary visitor (RFC 5737). */
const VISITOR_ADDRESS = "203.0.113.1";
const FORGERY_FIX =
  "Make the outermost proxy append the client's address (nginx: proxy_set_header X-Forwarded-For $proxy_add_x_forwarded_for)." +
  " List only your own proxies in trustProxy, and do not let clientIp read the header's first entry.";

/** `url` refuses browsers. */
export async function probeHeaderForgery(
  context: ProbeContext,
  options: ParsedOptions,
  url: URL,
): Promise<ProbeResult> {
  const skipProbe = (cause: string) => ({ untested: `a forged X-Forwarded-For at ${url}: ${cause}.` });
  const { crawler, address } = (await findAllowedCrawler(context, options, url)) ?? {};
  if (!crawler || !address)
    return skipProbe("no address of a crawler that it allows is known without downloading an IP list");

  const sendProbe = (entries: readonly string[]) =>
    context.client.get(addCacheBuster(url), createUserAgent(crawler), entries.join(", "));
  const baseline = await sendProbe([]);
  if (!isGateRefusal(baseline))
    return skipProbe(`${crawler.token} got ${baseline.status} from this machine without it`);
  // The sample path of a route may not exist, so the app's redirect or 404 also shows that the gate let the request in.
  const isAccepted = async (...hops: string[]) => {
    const response = await sendProbe([address, ...hops]);
    return (
      response.status !== baseline.status &&
      (isSuccess(response) || response.status === 404 || response.location !== undefined)
    );
  };
  if (!(await isAccepted()))
    return { passed: `${url} refuses ${crawler.token} with a forged X-Forwarded-For: ${address}.` };

  const remoteAddress = parseAddress(baseline.remoteAddress);
  const isPublicSite = remoteAddress !== undefined && isPublicAddress(remoteAddress);
  if (!isPublicSite && !(await isAccepted(VISITOR_ADDRESS))) {
    // A correct site may trust this machine's private address as a proxy. The gate reads the last MAX_FORWARDED_ENTRIES
    // entries, so a full header is admitted only if the proxy appended nothing; one entry more shows that this limit applies.
    const padding = Array<string>(MAX_FORWARDED_ENTRIES).fill(baseline.localAddress ?? "");
    const isProxied = baseline.headers.server !== undefined || baseline.headers.via !== undefined;
    if (!isProxied || !(await isAccepted(...padding.slice(1))) || (await isAccepted(...padding)))
      return skipProbe(
        "the site accepts it from this machine's private address, which it may trust as a proxy. Run the check from a public address",
      );
  }
  const message = `Anyone can open this verifiedOnly route with ${crawler.token}'s User-Agent and "X-Forwarded-For: ${address}".`;
  return { source: url.href, code: "forwarded-for-forgeable", message, fix: FORGERY_FIX };
}

/** Prefers an address that the config lists, since the site verifies it without DNS. */
async function findAllowedCrawler({ crawlers, policy }: ProbeContext, options: ParsedOptions, url: URL) {
  for (const getAddress of [
    (crawler: Crawler) => findListedAddress(crawler, options),
    ({ id }: Crawler) => DOCUMENTED_ADDRESSES.get(id),
  ]) {
    for (const crawler of crawlers) {
      const address = getAddress(crawler);
      if (address && !(await policy.findRefusal(url, crawler))) return { crawler, address };
    }
  }
  return undefined;
}

/** The first address of the crawler's inline IP list or list file. */
function findListedAddress(crawler: Crawler, { verify }: ParsedOptions): string | undefined {
  const configured = typeof verify?.ipLists === "object" ? verify.ipLists.get(crawler.id) : undefined;
  const list = configured === true ? crawler.ipList : (configured ?? crawler.ipList);
  if (typeof list !== "object" || "url" in list) return undefined;
  const text = "file" in list ? readListFile(list.file) : list.join(" ");
  return text
    .replace(/^\s*#.*/gm, "")
    .split(/[^\da-f.:]+/i)
    .find((word) => parseAddress(word));
}

/** The gate has already warned about a file that it cannot read. */
function readListFile(file: string): string {
  try {
    return readTextFile(file, IP_LIST_FORMAT.maxBytes);
  } catch {
    return "";
  }
}
