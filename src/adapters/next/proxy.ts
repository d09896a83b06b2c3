import type {
  BuiltInName,
  CrawlerName,
  CustomCrawler,
  CustomCrawlers,
  CustomCrawlersOption,
  ValidCrawlerName,
} from "../../config/types.js";
import type { EvaluationResult } from "../../gate/evaluation-result.js";
import { LiveGate } from "../../gate/live-gate.js";
import type { VisitRecord } from "../../gate/visit.js";
import { type CommonMethods, createCommonMethods } from "../common.js";
import type { FetchOptions } from "../fetch/handler.js";
import { addHeaderChanges, createGateResponse } from "../fetch/response.js";
import { getOwnResponse, rejectConcurrency } from "../without-response.js";
import { encodeIdentity, SIGNED_IDENTITY_HEADER } from "./identity-header.js";
import { ConnectionObserver, NextProxyRequest } from "./request.js";
import { addPageHeaders, continuesToPage, createContinueResponse, createImageRedirect } from "./response.js";

interface NextOptions<Name extends string> extends Omit<FetchOptions<Name>, "onVisit"> {
  /** Called once for each crawler request. The visit has a `status` only if the proxy itself responded. */
  readonly onVisit?: (visit: VisitRecord) => unknown;
}

/** The options of `crawlgate()`. Rules can name an id that is not built in only together with `customCrawlers`. */
export type NextGateOptions =
  | (NextOptions<BuiltInName> & CustomCrawlersOption<undefined>)
  | (NextOptions<CrawlerName> & Required<CustomCrawlersOption<readonly CustomCrawler[]>>);

/** The gate that `crawlgate/next` creates. */
export interface NextGate extends CommonMethods {
  /**
   * Returns the function for proxy.js to export.
   *
   * @param appProxy The app's own proxy function, which is called only for a request that the gate allows.
   * @example
   * export const proxy = gate.createProxy();
   */
  createProxy<AppRequest extends Request = Request, Event = unknown>(
    appProxy?: (request: AppRequest, event: Event) => unknown,
  ): (request: AppRequest, event: Event) => Promise<Response>;
}

/**
 * Creates a gate for Next.js's proxy.js. Throws for a `concurrency` limit, since the proxy never sees a response end.
 *
 * @example
 * export const proxy = crawlgate({ robots: {}, crawlers: { training: "block" }, trustProxy: "vercel" }).createProxy();
 */
export function crawlgate<Custom extends CustomCrawlers = undefined>(
  options: NextOptions<ValidCrawlerName<Custom>> & CustomCrawlersOption<Custom> = {},
): NextGate {
  const liveGate = new LiveGate(options, (parsedOptions) => rejectConcurrency(parsedOptions, "proxy.js"));
  const { gate } = liveGate;
  const { warnings } = gate.runtime;
  const { clientIp, onRefuse } = options;
  const observer = new ConnectionObserver();

  async function handleRequest(request: Request, callAppProxy: () => unknown): Promise<Response> {
    const gateRequest = new NextProxyRequest(request, observer.getConnection(request.headers), gate, clientIp);
    request.headers.delete(observer.headerName);
    const pendingResult = gate.evaluate(gateRequest);
    const summary = gate.startVisit(gateRequest, pendingResult);
    const result = await pendingResult;
    if (result.match) request.headers.set(SIGNED_IDENTITY_HEADER, encodeIdentity(result.match.identity));
    else request.headers.delete(SIGNED_IDENTITY_HEADER);

    let status: number | undefined;
    try {
      const response = await createResponse(result, request, callAppProxy);
      if (continuesToPage(response)) return addPageHeaders(response, request, result);
      status = response.status;
      return addHeaderChanges(response, result);
    } finally {
      gate.finishVisit(result, summary, status === undefined ? undefined : { status, aborted: false });
    }
  }

  async function createResponse(
    result: EvaluationResult,
    request: Request,
    callAppProxy: () => unknown,
  ): Promise<Response> {
    const response = getOwnResponse(result, warnings);
    if (response) return createGateResponse(response, result.decision, request, onRefuse, warnings);
    return (
      createImageRedirect(request, result) ??
      ((await callAppProxy()) as Response | undefined) ??
      createContinueResponse()
    );
  }

  function closeGate(): void {
    observer.close();
    liveGate.close();
  }

  return {
    ...createCommonMethods(liveGate),
    createProxy: (appProxy) => (request, event) => handleRequest(request, () => appProxy?.(request, event)),
    close: closeGate,
    [Symbol.dispose]: closeGate,
  };
}
