import type { Clock } from "../util/clock.js";
import type { ResourceHealth, ResourceLocation, ResourceRegistry } from "../util/resource-registry.js";
import { describeError } from "../util/text.js";
import type { WarningCode, Warnings } from "../util/warnings.js";
import { readTextFile, watchFile } from "../util/watch-file.js";
import { type DownloadOptions, downloadText } from "./download.js";

export interface ResourceContext {
  readonly warnings: Warnings;
  readonly clock: Clock;
  readonly resources: ResourceRegistry;
  /** Aborts when the compiled policy is disposed, which releases its resources. */
  readonly signal: AbortSignal;
  /** Aborts when the gate is closed. Only this cancels a download, which a request under an old policy may still await. */
  readonly closeSignal: AbortSignal;
}

type ResourceSource = ResourceLocation | { readonly optionPath: string; readonly text: string };

export interface ResourceSnapshot {
  /** Set if some entries are unusable. Any of them could be the client's, so the snapshot is not authoritative. */
  readonly parseWarning: string | undefined;
}

export interface ResourceFormat<Snapshot> extends DownloadOptions {
  /** Names the format in messages and in the registry key. Formats with a different `parse` need a different `kind`. */
  readonly kind: string;
  /** Throws if `text` is unusable. */
  parse(text: string): Snapshot;
  countEntries(snapshot: Snapshot): number;
  /** How long a download stays authoritative. Misses cause at most one download in this interval. */
  readonly authoritativeMs: number;
  readonly warningCode: WarningCode;
  formatWarning(name: string, problem: string): string;
}

const REFRESH_INTERVAL_MS = 60 * 60_000;
const MAX_STALE_MS = 7 * 24 * 60 * 60_000;
const MIN_BACKOFF_MS = 5_000;
const MAX_BACKOFF_MS = 15 * 60_000;

/** Returns the resource for `source`, shared with every other policy of the gate that uses the same one. */
export function acquireResource<Snapshot extends ResourceSnapshot>(
  source: ResourceSource,
  format: ResourceFormat<Snapshot>,
  context: ResourceContext,
): CachedResource<Snapshot> {
  const { warnings, clock, resources, closeSignal } = context;
  const key = `${format.kind} ${JSON.stringify(source)}`;
  return resources.acquire(
    key,
    context.signal,
    (signal) => new CachedResource(key, source, format, { warnings, clock, resources, closeSignal, signal }),
  );
}

/** A downloaded, watched or inline resource, and its last valid snapshot. */
export class CachedResource<Snapshot extends ResourceSnapshot> {
  /** The subject of its warning. Two versions of an inline list have the same name, but not the same key. */
  readonly #key: string;
  readonly #name: string;
  readonly #url: string | undefined;
  readonly #format: ResourceFormat<Snapshot>;
  readonly #context: ResourceContext;
  #snapshot: Snapshot | undefined;
  #loadedAtMs = 0;
  #loadedAtWallClockMs = 0;
  #error: string | undefined;
  #download: Promise<void> | undefined;
  #failureCount = 0;
  #retryAtMs = 0;

  /** `context.signal` aborts when the last policy has released the resource. */
  constructor(key: string, source: ResourceSource, format: ResourceFormat<Snapshot>, context: ResourceContext) {
    this.#key = key;
    this.#name = "url" in source ? source.url : "file" in source ? source.file : source.optionPath;
    this.#format = format;
    this.#context = context;
    context.signal.addEventListener("abort", () => context.warnings.clear(format.warningCode, key));
    if ("url" in source) this.#url = source.url;
    else if ("text" in source) this.#loadSnapshot(() => source.text);
    else
      watchFile(source.file, context.signal, (path) => this.#loadSnapshot(() => readTextFile(path, format.maxBytes)));
  }

  /** Returns the snapshot unless it has expired, and starts a background download if one is due. */
  getSnapshot(): Snapshot | undefined {
    const ageMs = this.#getAgeMs();
    if (ageMs >= REFRESH_INTERVAL_MS || this.#error !== undefined) void this.refresh();
    return ageMs < REFRESH_INTERVAL_MS + MAX_STALE_MS ? this.#snapshot : undefined;
  }

  /** True if an entry that the snapshot lacks can be taken not to exist. */
  get isAuthoritative(): boolean {
    return !this.#snapshot?.parseWarning && this.#isCurrent();
  }

  /** True if `refresh` would start or join a download. */
  get canRefresh(): boolean {
    if (this.#download) return true;
    const { clock, closeSignal } = this.#context;
    return this.#url !== undefined && !this.#isCurrent() && !closeSignal.aborted && clock() >= this.#retryAtMs;
  }

  /** Explains why `isAuthoritative` is false. */
  describeProblem(): string {
    const problem = this.#error ?? (this.canRefresh ? "the download has not finished" : this.#snapshot?.parseWarning);
    return `the ${this.#format.kind} ${this.#name} is unavailable: ${problem ?? "the gate is closed"}`;
  }

  /** Downloads the resource, unless the snapshot is current or a backoff is running. Never rejects. */
  refresh(): Promise<void> | undefined {
    if (this.#download || !this.canRefresh) return this.#download;
    this.#download = downloadText(this.#url as string, this.#format, this.#context.closeSignal)
      .then(
        (text) => this.#loadSnapshot(() => text),
        (error) => this.#recordFailure(error),
      )
      .finally(() => {
        this.#download = undefined;
      });
    return this.#download;
  }

  /** Also retries a failed download. Otherwise a rare crawler's list would stay a problem until that crawler returned. */
  getHealth(): ResourceHealth {
    if (this.#error !== undefined) void this.refresh();
    const snapshot = this.#snapshot;
    return {
      source: this.#name,
      size: snapshot ? this.#format.countEntries(snapshot) : 0,
      ageSeconds: snapshot && Math.round((this.#context.clock() - this.#loadedAtMs) / 1000),
      fresh: this.#getAgeMs() < REFRESH_INTERVAL_MS && !snapshot?.parseWarning && this.#error === undefined,
      error: this.#error,
    };
  }

  /** Only a download ages. */
  #getAgeMs(): number {
    if (!this.#snapshot) return Number.POSITIVE_INFINITY;
    return this.#url === undefined ? 0 : this.#context.clock() - this.#loadedAtMs;
  }

  #isCurrent(): boolean {
    // If the wall clock has been set back, the time that passed before that step is unknown.
    const isAgeUnknown = this.#url !== undefined && Date.now() < this.#loadedAtWallClockMs;
    return this.#error === undefined && !isAgeUnknown && this.#getAgeMs() < this.#format.authoritativeMs;
  }

  #loadSnapshot(readText: () => string): void {
    try {
      this.#snapshot = this.#format.parse(readText());
    } catch (error) {
      this.#recordFailure(error);
      return;
    }
    this.#loadedAtMs = this.#context.clock();
    this.#loadedAtWallClockMs = Date.now();
    this.#error = undefined;
    this.#failureCount = 0;
    if (this.#snapshot.parseWarning) this.#raiseWarning(`is incomplete: ${this.#snapshot.parseWarning}`);
    else this.#context.warnings.clear(this.#format.warningCode, this.#key);
  }

  #recordFailure(error: unknown): void {
    if (this.#context.closeSignal.aborted) return;
    this.#error = describeError(error);
    this.#retryAtMs = this.#context.clock() + Math.min(MIN_BACKOFF_MS * 2 ** this.#failureCount++, MAX_BACKOFF_MS);
    this.#raiseWarning(`cannot be used: ${this.#error}`);
  }

  #raiseWarning(problem: string): void {
    const { warnings, signal } = this.#context;
    if (!signal.aborted)
      warnings.raise(this.#format.warningCode, this.#format.formatWarning(this.#name, problem), this.#key);
  }
}
