// The endpoints of `crawlgate serve`.
import type { IncomingMessage, RequestListener, ServerResponse } from "node:http";
import { createEvaluationResult, type EvaluationResult, type GateResponse } from "../../gate/evaluation-result.js";
import type { Gate } from "../../gate/gate.js";
import type { RequestSummary } from "../../gate/visit.js";
import type { Decision } from "../../policy/decision.js";
import { ROBOTS_PATH } from "../../robots/robots.js";
import { describeError } from "../../util/text.js";
import { getOwnResponse } from "../without-response.js";
import {
  ECHO_HOST_PARAMETER,
  FAIL_OPEN_PARAMETER,
  FORWARD_AUTH_PATH,
  IDENTITY_HEADER,
  INLINE_ROBOTS_PARAMETER,
  NGINX_AUTH_PATH,
  ROBOTS_STATUS,
  SKIP_VISIT_PARAMETER,
} from "./protocol.js";
import { ForwardAuthRequest, isValidTarget } from "./request.js";
import {
  createErrorResponse,
  createPermissionSender,
  type SendResponse,
  sendNginxRefusal,
  sendTextResponse,
} from "./responses.js";

/** A promise only if the handler has to wait, which it never does to admit a browser. */
type Completion = Promise<void> | undefined;

const WARNING_CODE = "CRAWLGATE_FORWARD_AUTH_MISCONFIGURED";
const REQUIRED_HEADERS = ["x-forwarded-uri", "x-forwarded-method", "x-forwarded-host"];
const IDENTITY_HEADER_KEY = IDENTITY_HEADER.toLowerCase();
const REGENERATE_ADVICE = 'Run "crawlgate proxy-config" and reload the proxy.';
const STALE_CONFIG_RETRY_SECONDS = 60;

const MISSING_HEADER_RESPONSE = createErrorResponse(
  500,
  `The proxy did not describe the request. ${REGENERATE_ADVICE}`,
);
const INVALID_TARGET_RESPONSE = createErrorResponse(
  400,
  "The request target must be a path or an HTTP URL, without a fragment.",
);
const FORGED_IDENTITY_RESPONSE = createErrorResponse(400, `A client must not send the ${IDENTITY_HEADER} header.`);
const STALE_CONFIG_RESPONSE = {
  ...createErrorResponse(503, `The proxy's config does not support verifiedOnly. ${REGENERATE_ADVICE}`),
  headers: { "Retry-After": String(STALE_CONFIG_RETRY_SECONDS) },
};
const FAILURE_RESPONSE = createErrorResponse(500, "crawlgate serve could not evaluate this request.");
const NOT_FOUND_RESPONSE = createErrorResponse(404, "crawlgate serve does not answer this path for this host.");

export function createRequestHandler(gate: Gate): RequestListener {
  const { warnings } = gate.runtime;
  const sendPermission = createPermissionSender();

  /** An exception must not end the process, since the proxy would then admit everyone. */
  function handleRequest(req: IncomingMessage, res: ServerResponse): void {
    try {
      routeRequest(req, res)?.catch((error) => handleError(error, res));
    } catch (error) {
      handleError(error, res);
    }
  }

  function handleError(error: unknown, res: ServerResponse): void {
    process.emitWarning(`A request failed, and got 500: ${describeError(error)}`);
    if (!res.headersSent) sendTextResponse(res, FAILURE_RESPONSE);
  }

  function routeRequest(req: IncomingMessage, res: ServerResponse): Completion {
    const url = req.url as string;
    const queryIndex = url.indexOf("?");
    const path = queryIndex < 0 ? url : url.slice(0, queryIndex);
    if (path === NGINX_AUTH_PATH) {
      if (req.headers[IDENTITY_HEADER_KEY] === undefined) return handleAuthRequest(req, res, sendNginxRefusal);
      // The config's own test reads only the header's first line before nginx 1.23, and that line may be empty.
      sendNginxRefusal(res, FORGED_IDENTITY_RESPONSE);
      return undefined;
    }
    if (path === FORWARD_AUTH_PATH) return handleAuthRequest(req, res, sendTextResponse);
    if (path === ROBOTS_PATH) return handleRobotsRequest(req, res);
    if (path !== "/health") sendTextResponse(res, NOT_FOUND_RESPONSE);
    else res.setHeader("Content-Type", "application/json").end(JSON.stringify(gate.getHealth()));
    return undefined;
  }

  function handleAuthRequest(req: IncomingMessage, res: ServerResponse, sendRefusal: SendResponse): Completion {
    const { headers } = req;
    const missingHeader = REQUIRED_HEADERS.find((name) => headers[name] === undefined);
    if (missingHeader) {
      warnings.raise(
        WARNING_CODE,
        `An auth request has no ${missingHeader} header, and got 500. ${REGENERATE_ADVICE}`,
        "headers",
      );
      sendTextResponse(res, MISSING_HEADER_RESPONSE);
      return;
    }
    warnings.clear(WARNING_CODE, "headers");
    const rawTarget = headers["x-forwarded-uri"] as string;
    if (!isValidTarget(rawTarget)) {
      sendRefusal(res, INVALID_TARGET_RESPONSE);
      return;
    }

    const request = new ForwardAuthRequest(headers["x-forwarded-method"] as string, rawTarget, headers, gate.policy);
    const pendingResult = gate.evaluate(request);
    const summary = gate.startVisit(request, pendingResult);
    const sendResult = (evaluated: EvaluationResult): Completion => {
      const result = refuseIfProxyMayLeak(evaluated, req.url as string);
      const isInlineRobots = result.resolved.isRobotsFile && req.url?.includes(INLINE_ROBOTS_PARAMETER);
      const response =
        result.decision.action === "allow" ? isInlineRobots && getOwnResponse(result, warnings) : result.response;
      if (response)
        return sendOwnResponse(
          res,
          response,
          result,
          summary,
          response.status === 200 ? sendInlineRobots : sendRefusal,
        );
      if (req.url?.endsWith(ECHO_HOST_PARAMETER)) res.setHeader("X-Forwarded-Host", request.getHeader("host") ?? "");
      sendPermission(res, result);
      gate.finishVisit(result, summary);
      return undefined;
    };
    return pendingResult instanceof Promise ? pendingResult.then(sendResult) : sendResult(pendingResult);
  }

  /** Responds with 404 if the host's robots.txt is the upstream's. The proxy then sends an auth request, which records the visit. */
  async function handleRobotsRequest(req: IncomingMessage, res: ServerResponse): Promise<void> {
    const request = new ForwardAuthRequest(
      req.method === "HEAD" ? "HEAD" : "GET",
      ROBOTS_PATH,
      req.headers,
      gate.policy,
    );
    const pendingResult = gate.evaluate(request);
    const summary = gate.startVisit(request, pendingResult);
    const result = await pendingResult;
    const response = getOwnResponse(result, warnings);
    if (!response) sendTextResponse(res, NOT_FOUND_RESPONSE);
    else if (req.url?.includes(SKIP_VISIT_PARAMETER))
      sendTextResponse(res, { ...response, body: await response.body }, result);
    else await sendOwnResponse(res, response, result, summary, sendTextResponse);
  }

  /** The client gets `response` from the proxy, so its visit has a status, unless the proxy has stopped waiting. */
  async function sendOwnResponse(
    res: ServerResponse,
    response: GateResponse,
    result: EvaluationResult,
    summary: RequestSummary | undefined,
    send: SendResponse,
  ): Promise<void> {
    send(res, { ...response, body: await response.body }, result);
    gate.finishVisit(
      result,
      summary,
      res.req.socket.writable ? { status: response.status, aborted: false } : undefined,
    );
  }

  /** Replaces the result with a 503 if the proxy's config predates `verifiedOnly`, so that the owner notices before an outage opens the route. */
  function refuseIfProxyMayLeak(result: EvaluationResult, url: string): EvaluationResult {
    const { policy, resolved, match } = result;
    const rule = resolved.policy.verifiedOnly?.text;
    if (rule === undefined) return result;
    const mayLeak = resolved.isRobotsFile ? !url.includes(INLINE_ROBOTS_PARAMETER) : url.includes(FAIL_OPEN_PARAMETER);
    if (!mayLeak) {
      warnings.clear(WARNING_CODE, "verifiedOnly");
      return result;
    }
    const fault = resolved.isRobotsFile
      ? "sends /robots.txt to the upstream"
      : "admits everyone while crawlgate serve is down";
    const message = `The policy has ${rule}, but the proxy's config ${fault}, so those requests get 503. ${REGENERATE_ADVICE}`;
    warnings.raise(WARNING_CODE, message, "verifiedOnly");
    const decision: Decision = { action: "defer", reason: "verifiedOnly", rule, enforced: true, status: 503 };
    return { ...createEvaluationResult(policy, resolved, match, decision), response: STALE_CONFIG_RESPONSE };
  }

  return handleRequest;
}

const sendInlineRobots: SendResponse = (res, response, changes) =>
  sendTextResponse(res, { ...response, status: ROBOTS_STATUS }, changes);
