import type {
  BuiltInName,
  CrawlerName,
  CustomCrawler,
  CustomCrawlers,
  CustomCrawlersOption,
  ValidCrawlerName,
} from "../../config/types.js";
import type { EvaluationResult, Identity } from "../../gate/evaluation-result.js";
import { LiveGate } from "../../gate/live-gate.js";
import type { Decision } from "../../policy/decision.js";
import type { MetaTag } from "../../policy/tags.js";
import { type CommonMethods, type CommonOptions, createCommonMethods } from "../common.js";
import { type ClientIp, FetchRequest } from "./request.js";
import { addHeaderChanges, createGateResponse, filterRobotsResponse, releaseSlotAfterBody } from "./response.js";

export interface FetchOptions<Name extends string> extends CommonOptions<Name> {
  /** Returns the client's IP address, which the gate then trusts instead of resolving it from the forwarding headers. */
  readonly clientIp?: ClientIp;
  /** Returns the response for a refused request. If its status is 200, it gets the refusal's status. */
  readonly onRefuse?: (request: Request, decision: Decision) => Response | Promise<Response>;
}

/** The options of `crawlgate()`. Rules can name an id that is not built in only together with `customCrawlers`. */
export type FetchGateOptions =
  | (FetchOptions<BuiltInName> & CustomCrawlersOption<undefined>)
  | (FetchOptions<CrawlerName> & Required<CustomCrawlersOption<readonly CustomCrawler[]>>);

/** What the handler receives for a request that the gate allows. */
export interface HandlerContext {
  /** The crawler that the request claims to be, and its verification. `undefined` if it is not from a crawler. */
  readonly crawler: Identity | undefined;
  /** The page's robots tags as escaped `<meta>` elements. */
  readonly robotsMeta: string;
  /** The same tags as data, for React and other renderers. */
  readonly robotsMetaTags: readonly MetaTag[];
}

export type FetchHandler = (context: HandlerContext) => Response | Promise<Response>;

/** The gate that `crawlgate/fetch` creates. */
export interface FetchGate extends CommonMethods {
  /**
   * Returns the gate's own response, or calls `handler` and adds the gate's headers to its response.
   *
   * @param peerAddress The remote address of the connection, not one from a header.
   * @example
   * return gate.handle(request, info.remote.address, ({ crawler }) => new Response(crawler?.id ?? "browser"));
   */
  handle(request: Request, peerAddress: string | undefined, handler: FetchHandler): Promise<Response>;
}

/**
 * Creates a gate for servers that use the Fetch API's `Request` and `Response`, such as Hono.
 *
 * @example
 * const gate = crawlgate({ robots: {}, crawlers: { training: "block" }, trustProxy: "loopback" });
 */
export function crawlgate<Custom extends CustomCrawlers = undefined>(
  options: FetchOptions<ValidCrawlerName<Custom>> & CustomCrawlersOption<Custom> = {},
): FetchGate {
  const liveGate = new LiveGate(options);
  const { gate } = liveGate;
  const { clientIp, onRefuse } = options;

  async function handleRequest(
    request: Request,
    peerAddress: string | undefined,
    handler: FetchHandler,
  ): Promise<Response> {
    if (typeof handler !== "function") {
      throw new TypeError(
        `crawlgate: the third argument of handle(request, peerAddress, handler) must be a function, not ${typeof handler}.`,
      );
    }
    const gateRequest = new FetchRequest(request, peerAddress, gate, clientIp);
    const pendingResult = gate.evaluate(gateRequest);
    const summary = gate.startVisit(gateRequest, pendingResult);
    const result = pendingResult instanceof Promise ? await pendingResult : pendingResult;
    const { releaseSlot } = result;
    if (releaseSlot && request.signal.aborted) releaseSlot();
    else if (releaseSlot) request.signal.addEventListener("abort", releaseSlot, { once: true });

    let status = 500;
    try {
      const response = addHeaderChanges(await createResponse(result, request, handler), result);
      status = response.status;
      return releaseSlot ? releaseSlotAfterBody(response, request.method, releaseSlot) : response;
    } catch (error) {
      releaseSlot?.();
      throw error;
    } finally {
      const aborted = summary !== undefined && request.signal.aborted;
      gate.finishVisit(result, summary, { status: aborted ? 0 : status, aborted });
    }
  }

  async function createResponse(result: EvaluationResult, request: Request, handler: FetchHandler): Promise<Response> {
    const { match, decision, tags, response } = result;
    if (!response) {
      const callApp = () => handler({ crawler: match?.identity, robotsMeta: tags.meta, robotsMetaTags: tags.metaTags });
      return result.filtersRobotsResponse ? filterRobotsResponse(request, callApp) : callApp();
    }
    return createGateResponse(response, decision, request, onRefuse, gate.runtime.warnings);
  }

  return { ...createCommonMethods(liveGate), handle: handleRequest };
}
