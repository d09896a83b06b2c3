// Sending the gate's own responses, and observing the end of the app's.
import type { IncomingMessage, ServerResponse } from "node:http";
import type { ServerHttp2Stream } from "node:http2";
import type { GateResponse } from "../../gate/evaluation-result.js";
import { PLAIN_TEXT } from "../../gate/response-headers.js";
import { MAX_ROBOTS_BYTES } from "../../robots/read.js";
import type { Warnings } from "../../util/warnings.js";
import { BODY_NEGOTIATION_HEADERS, isPublicBody } from "../robots-response-filter.js";
import type { AnyRequest } from "./express.js";
import { copyHeadersToResponse } from "./response-headers.js";

/** `stream` is set under HTTP/2. */
type Http1Or2Response = ServerResponse & { readonly stream?: ServerHttp2Stream };

const SWITCHING_PROTOCOLS = 101;

export function sendResponse(res: ServerResponse, response: GateResponse): void {
  const { body } = response;
  if (typeof body !== "string") return void body.then((text) => sendResponse(res, { ...response, body: text }));
  // A failed `onRefuse`, or an earlier middleware, may have started the response.
  if (res.headersSent) return void res.end();
  setStatusAndHeaders(res, response);
  res.setHeader("Content-Type", PLAIN_TEXT);
  // Express's `send` adds an ETag to robots.txt, and answers 304 to a crawler that has it cached.
  if (response.status === 200 && "send" in res && typeof res.send === "function") return void res.send(body);
  res.setHeader("Content-Length", Buffer.byteLength(body));
  res.end(body);
}

/** Lets the user's `onRefuse` write the response, and sends `refusal` if it fails. */
export function runRefusalHook(
  onRefuse: () => unknown,
  req: AnyRequest,
  res: ServerResponse,
  refusal: GateResponse,
  warnings: Warnings,
): void {
  const sendDefault = () => sendResponse(res, refusal);
  setStatusAndHeaders(res, refusal);
  // `res.render` and `res.sendFile` pass some failures to `req.next`, which would continue to the refused page.
  req.next = sendDefault;
  warnings.runUserHook("onRefuse", onRefuse, sendDefault);
}

function setStatusAndHeaders(res: ServerResponse, { status, headers }: GateResponse): void {
  res.statusCode = status;
  for (const [name, value] of Object.entries(headers)) res.setHeader(name, value);
}

/** Buffers the app's response to /robots.txt, and sends it empty unless it is a robots.txt. */
export function filterRobotsResponse(req: IncomingMessage, res: ServerResponse): void {
  for (const name of BODY_NEGOTIATION_HEADERS) delete req.headers[name];
  const earlierHeaders = res.getHeaders();
  const { write, end, writeHead, flushHeaders } = res;
  const chunks: Uint8Array[] = [];
  let byteCount = 0;

  const bufferChunk = (...args: unknown[]) => {
    const [chunk, encoding] = args.filter((arg) => typeof arg !== "function") as [unknown, BufferEncoding?];
    const bytes = typeof chunk === "string" ? Buffer.from(chunk, encoding) : chunk;
    byteCount += bytes instanceof Uint8Array ? bytes.length : 0;
    if (bytes instanceof Uint8Array && byteCount <= MAX_ROBOTS_BYTES) chunks.push(bytes);
    const callback = args.at(-1);
    if (typeof callback === "function") process.nextTick(callback);
    return true;
  };
  const bufferHead = (statusCode: number, ...args: unknown[]) => {
    res.statusCode = statusCode;
    copyHeadersToResponse(res, args.findLast((arg) => typeof arg === "object") as []);
    return res;
  };
  const sendFiltered = (...args: unknown[]) => {
    bufferChunk(...args);
    const body = Buffer.concat(chunks);
    // This also removes the wrappers that later middleware added, which have already run.
    Object.assign(res, { write, end, writeHead, flushHeaders });
    if (byteCount <= MAX_ROBOTS_BYTES && isPublicBody(body)) return res.end(body);
    for (const name of res.getHeaderNames())
      if (!(name in earlierHeaders) && name !== "location") res.removeHeader(name);
    res.setHeader("Content-Type", PLAIN_TEXT);
    return res.end();
  };
  Object.assign(res, { write: bufferChunk, writeHead: bufferHead, flushHeaders() {}, end: sendFiltered });
}

/** Calls `listener` once, when the response has ended or the client has disconnected. `finish` is not emitted on an abort. */
export function addResponseEndListener(req: IncomingMessage, res: Http1Or2Response, listener: () => void): void {
  // A pipelined response that is queued behind another has no socket, and emits no `close` if the connection drops.
  const connection = res.socket ? undefined : req.socket;
  if (res.closed || connection?.closed || res.stream?.destroyed) listener();
  else if (!connection) res.on("close", listener);
  else {
    const handleClose = () => {
      connection.off("close", handleClose);
      res.off("close", handleClose);
      listener();
    };
    res.on("close", handleClose);
    connection.setMaxListeners(0).on("close", handleClose);
  }
}

/** Returns the status of an ended response, which is 0 if none was sent, and whether the client disconnected early. */
export function getResponseEndState(res: Http1Or2Response): { status: number; aborted: boolean } {
  const status = res.headersSent ? res.statusCode : 0;
  // A WebSocket library writes the handshake to the socket itself, so that response never finishes.
  if (!res.writableFinished) return { status, aborted: status !== SWITCHING_PROTOCOLS };
  // Node ends an HTTP/2 stream that the client cancels, so it counts as finished.
  const stream = res.stream;
  return { status, aborted: Boolean(stream?.aborted || stream?.rstCode) };
}
