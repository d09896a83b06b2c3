import { IncomingMessage, type ServerResponse } from "node:http";
import type { CustomCrawlers, CustomCrawlersOption, Rules, ValidCrawlerName } from "../../config/types.js";
import type { EvaluationResult, PendingResult } from "../../gate/evaluation-result.js";
import { LiveGate } from "../../gate/live-gate.js";
import { hasHeaderChanges } from "../../gate/response-headers.js";
import type { Decision } from "../../policy/decision.js";
import type { MetaTag, Tags } from "../../policy/tags.js";
import { createCommonMethods } from "../common.js";
import { type AnyRequest, createTrustReader } from "./express.js";
import { MountChecker } from "./mount-checker.js";
import { NodeRequest, type RequestContext } from "./request.js";
import {
  addResponseEndListener,
  filterRobotsResponse,
  getResponseEndState,
  runRefusalHook,
  sendResponse,
} from "./response.js";
import { registerHeaderHook } from "./response-headers.js";
import type { NodeGate, NodeOptions } from "./types.js";

type Next = (error?: unknown) => void;
type OnRefuse = (req: AnyRequest, res: ServerResponse, decision: Decision) => unknown;

/** A crawler request's latest result. `gate.route()` and a second mount replace it, and the last one is recorded. */
interface TrackedRequest {
  result: EvaluationResult;
}

type RequestWithState = AnyRequest & Record<symbol, TrackedRequest>;

/**
 * Creates middleware for Express, Connect and `node:http` that identifies and verifies crawlers, enforces the site's
 * policy and robots.txt, and records their visits.
 *
 * @example
 * app.use(crawlgate({ robots: { file: "public/robots.txt" }, crawlers: { training: "block" }, logger: console }));
 */
export function crawlgate<Custom extends CustomCrawlers = undefined>(
  options: NodeOptions<ValidCrawlerName<Custom>> & CustomCrawlersOption<Custom> = {},
): NodeGate<ValidCrawlerName<Custom>> {
  if (options instanceof IncomingMessage) throw new TypeError("crawlgate: write app.use(crawlgate()), with the call.");
  const liveGate = new LiveGate(options);
  const { gate } = liveGate;
  const onRefuse = options.onRefuse as OnRefuse | undefined;
  const context = { gate, clientIp: options.clientIp, getAppTrust: createTrustReader() } as RequestContext;
  const mountChecker = new MountChecker(gate);
  // The state is a property of `req`, because a WeakMap keyed on requests doubles their cost in garbage collection.
  const trackingKey = Symbol("crawlgate");
  // Once any rule has had a tag, templates may use `robotsMeta` on every page, so this never returns to false.
  let setsTemplateLocals = gate.policy.hasTags;

  function handleRequest(req: AnyRequest, res: ServerResponse, next: Next): void {
    const request = new NodeRequest(req, context);
    mountChecker.observeGateRequest(request);
    const tracked = getTrackedRequest(req);
    if (tracked) {
      tracked.result = gate.reevaluateRequest(tracked.result, request);
      applyResult(tracked.result, req, res, next);
    } else {
      handleFirstResult(gate.evaluate(request), request, res, next);
    }
  }

  function getTrackedRequest(req: AnyRequest): TrackedRequest | undefined {
    return (req as RequestWithState)[trackingKey];
  }

  /** Applies a request's first result once it is ready. A crawler's request is also tracked until its response ends. */
  function handleFirstResult(
    pendingResult: PendingResult,
    request: NodeRequest,
    res: ServerResponse,
    next: Next,
  ): void {
    const { req } = request;
    if (!(pendingResult instanceof Promise || pendingResult.match)) {
      applyResult(pendingResult, req, res, next);
      return;
    }

    const summary = gate.startVisit(request, pendingResult);
    const trackAndApply = (result: EvaluationResult) => {
      const tracked: TrackedRequest = { result };
      (req as RequestWithState)[trackingKey] = tracked;
      addResponseEndListener(req, res, () => {
        result.releaseSlot?.();
        gate.finishVisit(tracked.result, summary, summary && getResponseEndState(res));
      });
      applyResult(result, req, res, next);
    };
    // Express 4 ignores a rejected promise, and the request would hang.
    if (pendingResult instanceof Promise) pendingResult.then(trackAndApply, next);
    else trackAndApply(pendingResult);
  }

  function applyResult(result: EvaluationResult, req: AnyRequest, res: ServerResponse, next: Next): void {
    const { match, response, decision, tags } = result;
    if (match) req.crawler = match.identity;
    setsTemplateLocals ||= result.policy.hasTags;
    if (setsTemplateLocals) setTemplateLocals(res, tags);
    if (hasHeaderChanges(result)) {
      // A later refusal by `gate.route()` turns this result's `private` into `no-store`.
      registerHeaderHook(res, () => ({
        tags,
        caching: (match && getTrackedRequest(req)?.result.caching) ?? result.caching,
      }));
    }
    if (result.filtersRobotsResponse) filterRobotsResponse(req, res);

    if (!response) next();
    else if (!onRefuse || decision.action === "allow" || res.headersSent) sendResponse(res, response);
    else runRefusalHook(() => onRefuse(req, res, { ...decision }), req, res, response, gate.runtime.warnings);
  }

  function createRouteMiddleware(routeRules: Rules) {
    const { rules, applyRules } = gate.compileRouteRules(routeRules);
    setsTemplateLocals ||= routeRules.robotsTag !== undefined;
    return function routeMiddleware(req: AnyRequest, res: ServerResponse, next: Next): void {
      mountChecker.observeRouteRequest();
      const request = new NodeRequest(req, context);
      const tracked = getTrackedRequest(req);
      // A browser's result is not stored, since evaluating it again costs less than a property on `req`.
      const gateResult = tracked?.result ?? gate.evaluate(request);
      if (gateResult instanceof Promise || (gateResult.match && !tracked)) {
        // The gate is mounted on other paths, so this crawler gets the gate's policy first.
        handleFirstResult(gateResult, request, res, (error) => (error ? next(error) : routeMiddleware(req, res, next)));
        return;
      }

      const result = applyRules(gateResult);
      if (tracked) tracked.result = result;
      // /robots.txt is never refused, but must not reach a protected `/:name` handler. A later route may serve the file.
      const skipsRoute =
        result.filtersRobotsResponse &&
        rules.verifiedOnly &&
        req.route?.stack?.some(({ handle }) => handle === routeMiddleware);
      if (skipsRoute) applyResult({ ...result, filtersRobotsResponse: false }, req, res, () => next("route"));
      else applyResult(result, req, res, next);
    };
  }

  // HTTP/2's compatibility classes have every member of HTTP/1's that the gate uses, but their types are unrelated.
  return Object.assign(handleRequest, createCommonMethods(liveGate), { route: createRouteMiddleware }) as NodeGate;
}

/** Sets `res.locals.robotsMeta` and `robotsMetaTags`. The tags of a `gate.route()` are added to the gate's. */
function setTemplateLocals(res: ServerResponse, { meta, metaTags }: Tags): void {
  let locals = res.locals;
  if (!locals) locals = res.locals = {};
  const { robotsMeta: earlierMeta, robotsMetaTags: earlierTags = [] } = locals;
  if (!earlierMeta) {
    locals.robotsMeta = meta;
    locals.robotsMetaTags = metaTags;
    return;
  }
  const isNewTag = ({ name, content }: MetaTag) =>
    !earlierTags.some((tag) => tag.name === name && tag.content === content);
  locals.robotsMeta = [...new Set(`${earlierMeta}\n${meta}`.split("\n"))].join("\n").trimEnd();
  locals.robotsMetaTags = [...earlierTags, ...metaTags.filter(isNewTag)];
}
