// The gate's headers are applied when the response's headers are sent, since `res.set`, `writeHead` or `sendFile` in a
// handler would replace any that were set earlier.
//
// Do not write `res.method = () => {}` here. V8 allocates a function literal that is assigned to a property in the old
// generation, where it keeps the whole request alive until a major garbage collection. That triples the gate's CPU time.
import { type OutgoingHttpHeader, type OutgoingHttpHeaders, ServerResponse } from "node:http";
import type { ServerHttp2Stream, ServerStreamFileResponseOptions } from "node:http2";
import {
  applyHeaderChanges,
  type HeaderChanges,
  overridesCacheControl,
  rewriteCacheControl,
} from "../../gate/response-headers.js";

type HeadersArgument = OutgoingHttpHeaders | readonly unknown[] | undefined;
type HeaderEntry = [name: string, value: OutgoingHttpHeader];
type WriteHead = (statusCode: number, reason?: string | HeadersArgument, headers?: HeadersArgument) => ServerResponse;

/** Applies `getChanges()` just before the headers are sent. */
export function registerHeaderHook(
  res: ServerResponse & { readonly stream?: ServerHttp2Stream },
  getChanges: () => HeaderChanges,
): void {
  const writeHead = res.writeHead as WriteHead;
  const isWrapped = writeHead !== ServerResponse.prototype.writeHead;
  if (isWrapped && res.stream?.respondWithFile) {
    registerHttp2HeaderHook(res.stream, getChanges);
    return;
  }

  const writeHeadWithChanges: WriteHead = (statusCode, reason, headers) => {
    if (res.headersSent) return writeHead.call(res, statusCode, reason, headers);
    const hasReason = typeof reason === "string";
    copyHeadersToResponse(res, hasReason ? headers : (headers ?? reason));
    const changes = getChanges();
    applyHeaderChanges(res, changes);
    if (isWrapped && changes.caching) enforceCacheControl(res, changes.caching);
    return hasReason ? writeHead.call(res, statusCode, reason) : writeHead.call(res, statusCode);
  };
  res.writeHead = writeHeadWithChanges as ServerResponse["writeHead"];
}

/** Sets the `headers` argument of `writeHead` on the response, with the result that Node's own `writeHead` would have. */
export function copyHeadersToResponse(res: ServerResponse, headers: HeadersArgument): void {
  if (!headers) return;
  // In an object, `a` replaces `A` only if some header was set before.
  const keepsDuplicates = Array.isArray(headers) || res.getHeaderNames().length === 0;
  const seenNames = new Set<string>();
  for (const [name, value] of getHeaderEntries(headers)) {
    if (!name) continue;
    // A copy, since appendHeader mutates the array that setHeader was given.
    const ownValue = Array.isArray(value) ? [...value] : value;
    if (keepsDuplicates && seenNames.has(name.toLowerCase())) res.appendHeader(name, ownValue as string);
    else res.setHeader(name, ownValue);
    seenNames.add(name.toLowerCase());
  }
}

/** Node accepts an object, an array of pairs, and a flat array of names and values. */
function getHeaderEntries(headers: NonNullable<HeadersArgument>): HeaderEntry[] {
  if (!Array.isArray(headers)) return Object.entries(headers) as HeaderEntry[];
  if (Array.isArray(headers[0])) return headers;
  return headers.flatMap((name, index): HeaderEntry[] => (index % 2 === 0 ? [[name, headers[index + 1]]] : []));
}

/** Middleware that wrapped `writeHead` before the gate did, as with on-headers, runs after it and could undo `caching`. */
function enforceCacheControl(res: ServerResponse, caching: "private" | "no-store"): void {
  const { setHeader, appendHeader, removeHeader } = res;
  const isCacheControl = (name: string) => name.toLowerCase() === "cache-control";
  const methods: Pick<ServerResponse, "setHeader" | "appendHeader" | "removeHeader"> = {
    setHeader(name, value) {
      if (overridesCacheControl(name)) return res;
      return setHeader.call(res, name, isCacheControl(name) ? rewriteCacheControl(caching, value) : value);
    },
    appendHeader(name, value) {
      const isCacheHeader = isCacheControl(name) || overridesCacheControl(name);
      return isCacheHeader
        ? res.setHeader(name, `${res.getHeader(name)}, ${value}`)
        : appendHeader.call(res, name, value);
    },
    removeHeader: (name) => void (isCacheControl(name) ? res.setHeader(name, "") : removeHeader.call(res, name)),
  };
  Object.assign(res, methods);
}

/** Every HTTP/2 response goes through one of three stream methods, and a handler can call them without `res.writeHead`. */
function registerHttp2HeaderHook(stream: ServerHttp2Stream, getChanges: () => HeaderChanges): void {
  const { respond, respondWithFD, respondWithFile } = stream;
  const applyChanges = (headers: OutgoingHttpHeaders) => {
    const findKeys = (name: string) => Object.keys(headers).filter((key) => key.toLowerCase() === name.toLowerCase());
    const removeHeader = (name: string) => findKeys(name).map((key) => delete headers[key]);
    const getHeader = (name: string) => {
      const values = findKeys(name).flatMap((key) => headers[key] ?? []);
      return values.length > 0 ? values.map(String) : undefined;
    };
    const setHeader = (name: string, value: string | string[]) => {
      removeHeader(name);
      headers[name.toLowerCase()] = value;
    };
    const getHeaderNames = () => Object.keys(headers).map((key) => key.toLowerCase());
    applyHeaderChanges({ getHeaderNames, getHeader, setHeader, removeHeader }, getChanges());
    return headers;
  };
  // `statCheck` can change the headers, so for a file the gate's changes follow it.
  const wrapOptions = <Options extends ServerStreamFileResponseOptions>(options: Options | undefined) => ({
    ...options,
    statCheck: (...args: Parameters<NonNullable<Options["statCheck"]>>) => {
      const statCheckResult = options?.statCheck?.apply(stream, args);
      applyChanges(args[1]);
      return statCheckResult;
    },
  });

  const methods: Pick<ServerHttp2Stream, "respond" | "respondWithFile" | "respondWithFD"> = {
    respond: (headers, options) => respond.call(stream, applyChanges(copyToHeaderObject(headers)), options),
    respondWithFile: (path, headers, options) => respondWithFile.call(stream, path, headers, wrapOptions(options)),
    respondWithFD: (fd, headers, options) =>
      respondWithFD.call(
        stream,
        fd,
        applyChanges(copyToHeaderObject(headers)),
        options?.statCheck ? wrapOptions(options) : options,
      ),
  };
  Object.assign(stream, methods);
}

function copyToHeaderObject(headers: HeadersArgument): OutgoingHttpHeaders {
  // The spread keeps the `http2.sensitiveHeaders` symbol.
  if (!Array.isArray(headers)) return { ...(headers as OutgoingHttpHeaders) };
  const groups = Map.groupBy(getHeaderEntries(headers), ([name]) => name);
  return Object.fromEntries(
    groups
      .entries()
      .map(([name, entries]) => [name, entries.length > 1 ? entries.flatMap(([, value]) => value) : entries[0]?.[1]]),
  ) as OutgoingHttpHeaders;
}
