import type { IncomingHttpHeaders } from "node:http";
import type { CompiledPolicy } from "../../gate/compiled-policy.js";
import type { HostSettings } from "../../http/hosts.js";
import { type ConnectionInfo, IncomingRequest } from "../../http/request.js";
import { parseTarget, type RequestTarget } from "../../http/target.js";
import { NO_PROXIES, type TrustedProxies } from "../../http/trusted-proxies.js";

interface HostList {
  /** The entries without repeats. The upstream may read any of them. */
  readonly text: string;
  /** The last entry, on which the proxy routes. */
  readonly routedHost: string | undefined;
}

/** Only the proxy connects to the service. `trustProxy` applies to the hops before it. */
const PROXY_CONNECTION: ConnectionInfo = { peer: "127.0.0.1", isPeerTrusted: true };

/** Caddy reports an absolute target as it was sent, and serves it, or passes it on, without the origin. */
const ORIGIN = /^https?:\/\/[^/?]*\/?/i;

/**
 * False for a target that no browser or crawler sends, and in which the gate and the server could find different paths: Node's
 * parsers end the path at `#` and nginx does not, and Go also reads `x:/path` as a URL.
 */
export function isValidTarget(rawTarget: string): boolean {
  return (rawTarget[0] === "/" || rawTarget === "*" || ORIGIN.test(rawTarget)) && !rawTarget.includes("#");
}

/** The visitor's request, as the proxy describes it in its own request to the service. */
export class ForwardAuthRequest extends IncomingRequest {
  readonly method: string;
  readonly rawTarget: string;
  readonly target: RequestTarget;
  readonly #headers: IncomingHttpHeaders;
  readonly #policy: CompiledPolicy;
  #hostList: HostList | undefined;

  constructor(method: string, rawTarget: string, headers: IncomingHttpHeaders, policy: CompiledPolicy) {
    super();
    this.method = method;
    this.rawTarget = rawTarget;
    const { path, query, isAmbiguous } = parseTarget(rawTarget[0] === "/" ? rawTarget : rawTarget.replace(ORIGIN, "/"));
    this.target = { path, query, isAmbiguous, isForwardAuth: true };
    this.#headers = headers;
    this.#policy = policy;
  }

  getHeader(name: string): string | undefined {
    if (name === "host") return this.#getHostList().routedHost;
    if (name === "x-forwarded-host") return this.#getHostList().text;
    return this.#headers[name]?.toString();
  }

  protected getHeaders(): IncomingHttpHeaders {
    return this.#headers;
  }

  protected getAuthority(): undefined {
    return undefined;
  }

  protected isEncrypted(): boolean {
    return false;
  }

  protected getConnection(): ConnectionInfo {
    return PROXY_CONNECTION;
  }

  protected getProxies(): TrustedProxies {
    return this.#policy.proxies ?? NO_PROXIES;
  }

  protected getHostSettings(): HostSettings {
    return this.#policy.hostSettings;
  }

  protected callClientIp(): undefined {
    return undefined;
  }

  #getHostList(): HostList {
    this.#hostList ??= parseHostList(String(this.#headers["x-forwarded-host"] ?? this.#headers.host ?? ""));
    return this.#hostList;
  }
}

function parseHostList(header: string): HostList {
  const names: string[] = [];
  for (const entry of header.split(",")) {
    const name = entry.trim();
    if (name !== "" && name !== names.at(-1)) names.push(name);
  }
  return { text: names.join(","), routedHost: names.at(-1) };
}
