// Next.js gives proxy.js no peer address, and fills X-Forwarded-For only if it is absent, so that header alone proves
// nothing. The address is therefore read from Node's HTTP server, which runs in the same process.
import { randomUUID } from "node:crypto";
import { subscribe, unsubscribe } from "node:diagnostics_channel";
import type { IncomingMessage } from "node:http";
import type { Gate } from "../../gate/gate.js";
import type { Client, ClientSource } from "../../http/client-ip.js";
import type { ConnectionInfo } from "../../http/request.js";
import { createUnobservedPeerIssue } from "../../http/trust-issues.js";
import { type ClientIp, FetchRequest } from "../fetch/request.js";
import { getPeerAddress } from "../node/request.js";

/** A request's connection, before Next.js changed its headers. */
interface ObservedConnection {
  readonly peer: string | undefined;
  readonly hasForwardedFor: boolean;
}

type NextRequest = Request & { readonly nextUrl?: { readonly basePath?: string; readonly locale?: string } };

const REQUEST_START_CHANNEL = "http.server.request.start";
/** Identified as no crawler, whereas an absent User-Agent is `automation`. */
const BROWSER_USER_AGENT = "Mozilla/5.0";

/** Adds each request's connection to its headers, from which Next.js builds the proxy's `Request`. */
export class ConnectionObserver {
  /** Random, because a request that arrived before the subscription still has whatever headers the visitor sent. */
  readonly headerName = `crawlgate-${randomUUID()}`;

  readonly #handleRequestStart = (message: unknown): void => {
    const { headers, socket } = (message as { request: IncomingMessage }).request;
    const connection: ObservedConnection = {
      peer: getPeerAddress(socket),
      hasForwardedFor: "x-forwarded-for" in headers,
    };
    headers[this.headerName] = JSON.stringify(connection);
  };

  constructor() {
    subscribe(REQUEST_START_CHANNEL, this.#handleRequestStart);
  }

  /** Returns `undefined` for a request that arrived before this object was created, or not through Node's HTTP server. */
  getConnection(headers: Headers): ObservedConnection | undefined {
    const value = headers.get(this.headerName);
    if (value) return JSON.parse(value);
    // A Vercel function is reachable only through Vercel's own proxy, which `trustProxy` must still name.
    return process.env.VERCEL ? { peer: "127.0.0.1", hasForwardedFor: true } : undefined;
  }

  close(): void {
    unsubscribe(REQUEST_START_CHANNEL, this.#handleRequestStart);
  }
}

export class NextProxyRequest extends FetchRequest {
  readonly #connection: ObservedConnection | undefined;
  readonly #hasClientIpHook: boolean;

  constructor(
    request: NextRequest,
    connection: ObservedConnection | undefined,
    gate: Gate,
    clientIp: ClientIp | undefined,
  ) {
    super(request, undefined, gate, clientIp);
    this.#connection = connection;
    this.#hasClientIpHook = clientIp !== undefined;
    const basePath = getBasePath(request).toLowerCase();
    const locale = request.nextUrl?.locale?.toLowerCase() ?? "";
    if (basePath || locale)
      this.target = { ...this.target, getAppPaths: (path) => getAppPaths(path, basePath, locale) };
  }

  override getHeader(name: string): string | undefined {
    const value = super.getHeader(name);
    // The image optimizer fetches a source through the proxy with no headers. Anyone can get a browser's access, so it is safe to grant.
    const isOptimizerFetch = name === "user-agent" && value === undefined && super.getHeader("host") === undefined;
    return isOptimizerFetch ? BROWSER_USER_AGENT : value;
  }

  override resolveClient(): Client {
    if (this.#connection || this.#hasClientIpHook) return super.resolveClient();
    return { address: undefined, proxyIssue: createUnobservedPeerIssue() };
  }

  protected override getHeaders(): ClientSource["headers"] {
    const headers = super.getHeaders();
    return this.#connection?.hasForwardedFor === false ? { ...headers, "x-forwarded-for": undefined } : headers;
  }

  /** `request.url` has the address that Next.js listens on, not the host that the visitor asked for. */
  protected override getAuthority(): undefined {
    return undefined;
  }

  protected override getConnection(): ConnectionInfo {
    return { peer: this.#connection?.peer };
  }
}

/** Returns the `basePath` of next.config.js, or an empty string. The build inlines the environment variable. */
export function getBasePath(request: NextRequest): string {
  return request.nextUrl?.basePath || process.env.__NEXT_ROUTER_BASEPATH || "";
}

/**
 * Next.js serves the page `/a` at `/<basePath>/<locale>/a`. A `matcher` leaves out both prefixes, and a route may too.
 * With both, Next.js 16 gives the proxy `/<locale>/<basePath>/<locale>/a`, and an empty `nextUrl.basePath`.
 */
function getAppPaths(path: string, basePath: string, locale: string): string[] {
  const stripPrefix = (text: string, prefix: string) =>
    `${text}/`.startsWith(`${prefix}/`) ? text.slice(prefix.length) : text;
  const localePrefix = locale && `/${locale}`;
  const localizedPath = basePath ? stripPrefix(stripPrefix(path, localePrefix), basePath) : path;
  const pagePath = stripPrefix(localizedPath, localePrefix);
  return [localizedPath, pagePath, basePath + localizedPath, basePath + pagePath];
}
