import type { CompiledPolicy } from "../../gate/compiled-policy.js";
import type { Gate } from "../../gate/gate.js";
import type { ClientSource } from "../../http/client-ip.js";
import type { HostSettings } from "../../http/hosts.js";
import { type ConnectionInfo, IncomingRequest } from "../../http/request.js";
import { parseTarget, type RequestTarget } from "../../http/target.js";
import { NO_PROXIES, type TrustedProxies } from "../../http/trusted-proxies.js";

export type ClientIp = (request: Request) => string | undefined | null;

export class FetchRequest extends IncomingRequest {
  readonly rawTarget: string;
  target: RequestTarget;
  readonly #request: Request;
  readonly #peerAddress: string | undefined;
  readonly #gate: Gate;
  readonly #policy: CompiledPolicy;
  readonly #clientIp: ClientIp | undefined;

  constructor(request: Request, peerAddress: string | undefined, gate: Gate, clientIp: ClientIp | undefined) {
    super();
    this.#request = request;
    this.#policy = gate.policy;
    this.#peerAddress = peerAddress;
    this.#gate = gate;
    this.#clientIp = clientIp;
    // `request.url` is already normalized, so its path starts at the third slash.
    const { url } = request;
    const fragmentIndex = url.indexOf("#");
    this.rawTarget = url.slice(url.indexOf("/", "https://".length), fragmentIndex < 0 ? undefined : fragmentIndex);
    this.target = parseTarget(this.rawTarget);
  }

  get method(): string {
    return this.#request.method;
  }

  getHeader(name: string): string | undefined {
    return this.#request.headers.get(name) ?? undefined;
  }

  protected getHeaders(): ClientSource["headers"] {
    return Object.fromEntries(this.#request.headers);
  }

  protected getAuthority(): string | undefined {
    return this.#request.url.split("/", 3)[2];
  }

  protected isEncrypted(): boolean {
    return this.#request.url.startsWith("https:");
  }

  /** The caller supplies the address, and a framework may have read it from X-Forwarded-For. */
  protected getConnection(): ConnectionInfo {
    return { peer: undefined, reportedIp: this.#peerAddress };
  }

  protected getProxies(): TrustedProxies {
    return this.#policy.proxies ?? NO_PROXIES;
  }

  protected getHostSettings(): HostSettings {
    return this.#policy.hostSettings;
  }

  protected callClientIp(): ClientSource["clientIpResult"] {
    const clientIp = this.#clientIp;
    return clientIp && this.#gate.callClientIpHook(() => clientIp(this.#request) ?? undefined);
  }
}
