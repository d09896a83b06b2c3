// Uses node:http because `fetch` joins repeated headers with commas, which hides where the scope of an X-Robots-Tag line ends.
import { once } from "node:events";
import { get as httpGet, type IncomingHttpHeaders, type IncomingMessage } from "node:http";
import { get as httpsGet } from "node:https";
import { PROBE_SUFFIX } from "../../crawlers/crawler.js";
import { MAX_ROBOTS_BYTES } from "../../robots/read.js";
import { ROBOTS_PATH } from "../../robots/robots.js";
import { describeError, readBody } from "../../util/text.js";

export interface SiteResponse {
  readonly url: URL;
  readonly status: number;
  readonly headers: IncomingHttpHeaders;
  /** The target of a redirect. */
  readonly location: URL | undefined;
  readonly tagLines: string[];
  /** Empty unless the response is HTML or robots.txt. */
  readonly text: string;
  /** This machine's end of the connection. */
  readonly localAddress: string | undefined;
  readonly remoteAddress: string | undefined;
}

const TIMEOUT_MS = 15_000;

/** Sends GET requests, each distinct one once. It follows no redirect. */
export class SiteClient {
  readonly #responses = new Map<string, Promise<SiteResponse>>();

  get(url: URL, userAgent: string, forwardedFor?: string): Promise<SiteResponse> {
    const headers = {
      "user-agent": userAgent && userAgent + PROBE_SUFFIX,
      ...(forwardedFor && { "x-forwarded-for": forwardedFor }),
    };
    return this.#responses.getOrInsertComputed(JSON.stringify([url, headers]), () =>
      sendRequest(url, headers).catch((error) => {
        throw new SiteRequestError(`cannot fetch ${url}: ${describeError(error)}`, { cause: error });
      }),
    );
  }
}

export class SiteRequestError extends Error {}

export function isSuccess({ status }: SiteResponse): boolean {
  return status >= 200 && status < 300;
}

async function sendRequest(url: URL, requestHeaders: Record<string, string>): Promise<SiteResponse> {
  const request = (url.protocol === "https:" ? httpsGet : httpGet)(url, {
    headers: { ...requestHeaders, accept: "text/html,*/*", "accept-encoding": "identity" },
    signal: AbortSignal.timeout(TIMEOUT_MS),
  });
  const [response] = (await once(request, "response")) as [IncomingMessage];
  request.on("error", (error) => response.destroy(error));
  const { statusCode: status = 0, headers, headersDistinct } = response;
  const { localAddress, remoteAddress } = response.socket;
  // A PDF or a video has no meta tags, and may be large.
  const isText = url.pathname === ROBOTS_PATH || /html/i.test(headers["content-type"] ?? "html");
  const text = isText ? await readBody(response, MAX_ROBOTS_BYTES) : "";
  response.destroy();
  const location = (status >= 300 && status < 400 && headers.location && URL.parse(headers.location, url)) || undefined;
  const tagLines = headersDistinct["x-robots-tag"] ?? [];
  return { url, status, headers, location, tagLines, text, localAddress, remoteAddress };
}
