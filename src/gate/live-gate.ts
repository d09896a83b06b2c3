import {
  getPolicyFilePath,
  parseWithPolicyFile,
  type RawOptions,
  readPolicyFile,
  replacePolicyOptions,
} from "../config/policy-file.js";
import { type ParsedOptions, parseOptions } from "../config/schema.js";
import { loadProxyRanges } from "../http/trusted-proxies.js";
import { describeError } from "../util/text.js";
import { watchFile } from "../util/watch-file.js";
import { Gate } from "./gate.js";

/** A gate whose policy follows `policyFile` and `updatePolicy()`. Every adapter has one. */
export class LiveGate {
  readonly gate: Gate;
  readonly #lifetime = new AbortController();
  readonly #validateOptions: ((options: ParsedOptions) => void) | undefined;
  #inlineOptions: RawOptions;
  /** The last valid content of `policyFile`. */
  #fileOptions: RawOptions = {};
  /** The subject of the active `CRAWLGATE_POLICY_INVALID`. */
  #fileError: string | undefined;

  /**
   * Throws if `options` or their `policyFile` are invalid.
   *
   * @param validateOptions Called for every policy before it applies. It throws for an option that the adapter does not support.
   * @internal
   */
  constructor(options: unknown, validateOptions?: (options: ParsedOptions) => void) {
    this.#validateOptions = validateOptions;
    const policyFile = getPolicyFilePath(options);
    this.#inlineOptions = { ...(options as RawOptions) };
    try {
      if (policyFile !== undefined) {
        // The first call is synchronous, and comes before `gate` is assigned.
        watchFile(policyFile, this.#lifetime.signal, (path) => {
          if (this.gate) this.#reloadPolicyFile(path);
          else this.#fileOptions = readPolicyFile(path);
        });
      }
      const parsedOptions =
        policyFile === undefined ? parseOptions(options) : parseWithPolicyFile(this.#inlineOptions, this.#fileOptions);
      validateOptions?.(parsedOptions);
      this.gate = new Gate(parsedOptions);
    } catch (error) {
      this.#lifetime.abort();
      throw error;
    }
    // With `hosts`, a browser's request also needs the ranges, to trust X-Forwarded-Host, and it never waits for them.
    const { sites, proxies } = this.gate.policy;
    if (sites.hasHosts) void loadProxyRanges(proxies);
  }

  /** Replaces the inline policy. The keys of `policyFile` still override it. Throws, and changes nothing, if it is invalid. */
  updatePolicy(update: unknown): void {
    if (this.#lifetime.signal.aborted) throw new Error("crawlgate: updatePolicy() was called after close().");
    this.#applyOptions(replacePolicyOptions(this.#inlineOptions, update), this.#fileOptions);
  }

  close(): void {
    this.#lifetime.abort();
    this.gate.close();
  }

  #applyOptions(inlineOptions: RawOptions, fileOptions: RawOptions): void {
    const parsedOptions = parseWithPolicyFile(inlineOptions, fileOptions);
    this.#validateOptions?.(parsedOptions);
    this.gate.swapPolicy(parsedOptions);
    this.#inlineOptions = inlineOptions;
    this.#fileOptions = fileOptions;
  }

  #reloadPolicyFile(path: string): void {
    const { warnings } = this.gate.runtime;
    warnings.clear("CRAWLGATE_POLICY_INVALID", this.#fileError);
    try {
      this.#applyOptions(this.#inlineOptions, readPolicyFile(path));
    } catch (error) {
      // With the error as the subject, each different mistake gets its own warning.
      this.#fileError = describeError(error);
      const message = `${path} changed and is invalid, so the previous policy still applies. ${this.#fileError}`;
      warnings.raise("CRAWLGATE_POLICY_INVALID", message, this.#fileError);
    }
  }
}
