import type { IncomingHttpHeaders } from "node:http";
import type { Socket } from "node:net";
import type { CompiledPolicy } from "../../gate/compiled-policy.js";
import type { Gate } from "../../gate/gate.js";
import type { ClientSource } from "../../http/client-ip.js";
import type { HostSettings } from "../../http/hosts.js";
import { UNIX_SOCKET } from "../../http/proxy-chain.js";
import { type ConnectionInfo, IncomingRequest } from "../../http/request.js";
import { parseTarget, type RequestTarget } from "../../http/target.js";
import type { TrustedProxies } from "../../http/trusted-proxies.js";
import type { AnyRequest, AppTrust, createTrustReader } from "./express.js";

/** The state that all requests of one gate share. */
export interface RequestContext {
  readonly gate: Gate;
  readonly clientIp: ((req: AnyRequest) => string | undefined) | undefined;
  readonly getAppTrust: ReturnType<typeof createTrustReader>;
}

/** Reads the properties of `req` on demand, and never writes to it. */
export class NodeRequest extends IncomingRequest {
  readonly req: AnyRequest;
  readonly target: RequestTarget;
  readonly alternateTarget: RequestTarget | undefined;
  /** The prefix that an Express router has removed from `req.url`. */
  readonly mountPath: string | undefined;
  readonly #headers: IncomingHttpHeaders;
  readonly #context: RequestContext;
  readonly #policy: CompiledPolicy;
  #appTrust: AppTrust | undefined;

  constructor(req: AnyRequest, context: RequestContext) {
    super();
    this.req = req;
    this.#policy = context.gate.policy;
    this.#context = context;
    this.#headers = req.headers;
    this.mountPath = req.baseUrl;
    // `target` is the full path wherever the gate is mounted, after any rewrite by earlier middleware.
    const url = req.url ?? "/";
    this.target = parseTarget(url, this.mountPath);
    const originalUrl = this.mountPath === "" ? undefined : req.originalUrl;
    if (originalUrl === undefined) return;

    const sent = parseTarget(originalUrl);
    if (this.mountPath === undefined) [this.target, this.alternateTarget] = resolveConnectTargets(sent, this.target);
    // A router gives `/blog` and `/blog/` the same `url`, and robots.txt distinguishes them.
    else if (this.target.path === `${sent.path}/` && sent.path === this.mountPath)
      this.target = { ...this.target, path: sent.path };
  }

  get method(): string {
    return this.req.method ?? "GET";
  }

  get rawTarget(): string {
    return this.req.originalUrl ?? this.req.url ?? "/";
  }

  getHeader(name: string): string | undefined {
    return this.#headers[name]?.toString();
  }

  protected getHeaders(): IncomingHttpHeaders {
    return this.#headers;
  }

  protected getAuthority(): string | undefined {
    return this.getHeader(":authority");
  }

  protected isEncrypted(): boolean {
    return "encrypted" in this.req.socket;
  }

  protected getConnection(): ConnectionInfo {
    const { req } = this;
    // A mock request in a user's test may have no socket.
    const socket: Socket | undefined = req.socket;
    const peer = socket && getPeerAddress(socket);
    const overridesIp = this.#getAppTrust().overridesIp || Object.hasOwn(req, "ip");
    return { peer, reportedIp: overridesIp ? (req.ip ?? "") : undefined };
  }

  protected getProxies(): TrustedProxies {
    return this.#policy.proxies ?? this.#getAppTrust().proxies;
  }

  protected getHostSettings(): HostSettings {
    return this.#policy.hostSettings;
  }

  protected callClientIp(): ClientSource["clientIpResult"] {
    const { gate, clientIp } = this.#context;
    return clientIp && gate.callClientIpHook(() => clientIp(this.req));
  }

  #getAppTrust(): AppTrust {
    this.#appTrust ??= this.#context.getAppTrust(this.req.app);
    return this.#appTrust;
  }
}

/**
 * Connect sets no `baseUrl`, so a shortened `url` may come from a mount path or a rewrite. It also ends a mount path at
 * a dot, so that `/members./a` and `/members.x/../a` reach `/a` inside `/members`. No browser sends a dot segment.
 */
function resolveConnectTargets(
  sent: RequestTarget,
  current: RequestTarget,
): [RequestTarget, RequestTarget | undefined] {
  if (/(?:\/|%2f)(?:\.|%2e){2}(?:\/|%2f|$)/i.test(sent.path)) return [{ ...sent, isAmbiguous: true }, undefined];
  const path = current.path.replace(/\.(?=\/|%2f)/gi, "");
  return [sent, path === sent.path ? undefined : { ...current, path }];
}

/** Returns the socket's remote address, or `UNIX_SOCKET`. */
export function getPeerAddress(socket: Socket): string | undefined {
  return socket.remoteAddress ?? (isUnixSocket(socket) ? UNIX_SOCKET : undefined);
}

/** A TCP socket that was reset also has no `remoteAddress`, so this checks whether the server listens on a path. */
function isUnixSocket(socket: object): boolean {
  return typeof Reflect.get(socket, "server")?.address?.() === "string";
}
