import { SingleBar } from "cli-progress";
import type { Client } from "../http/client-ip.js";
import type { Verdict } from "../verify/verdict.js";
import type { Verifier } from "../verify/verifier.js";
import { BulkDnsMethod } from "./bulk-dns.js";
import type { Hit } from "./hit.js";

type OnVerdict = (hit: Hit, verdict: Verdict, address: string | undefined) => void;

interface PendingHit {
  readonly hit: Hit;
  readonly client: Client;
  /** Set while the crawler's IP list is downloading. */
  readonly listVerdict: Promise<Verdict> | undefined;
}

const MAX_WORKERS = 64;
const MAX_PENDING_HITS = 10_000;

/** Verifies hits. A hit that needs DNS or a list download is queued, and reaches `onVerdict` out of order while the log is read. */
export class VerdictQueue {
  readonly #verifier: Verifier;
  readonly #dns: BulkDnsMethod;
  readonly #onVerdict: OnVerdict;
  #pendingByAddress = new Map<string | undefined, PendingHit[]>();
  readonly #queuedAddresses: (string | undefined)[] = [];
  #pendingHitCount = 0;
  #workerCount = 0;
  #onProgress: (() => void) | undefined;
  #progressBar: SingleBar | undefined;

  constructor(verifier: Verifier, onVerdict: OnVerdict) {
    this.#verifier = verifier;
    this.#dns = new BulkDnsMethod(verifier.dns);
    this.#onVerdict = onVerdict;
  }

  get isDnsCircuitOpen(): boolean {
    return this.#dns.isCircuitOpen;
  }

  add(hit: Hit, client: Client): void {
    const address = client.address?.text;
    const verdict = this.#verifier.verifyLogEntry(hit.crawler, client, this.#dns);
    if (verdict instanceof Promise) this.#enqueueHit(address, { hit, client, listVerdict: verdict });
    else if (verdict.verification === "unknown" && client.address && this.#dns.needsLookup(hit.crawler, client.address))
      this.#enqueueHit(address, { hit, client, listVerdict: undefined });
    else this.#onVerdict(hit, verdict, address);
  }

  /** Resolves when more hits may be added. */
  waitForCapacity(): Promise<void> {
    // A Map in V8's old generation keeps its deleted entries alive through minor garbage collections, so it is replaced.
    this.#pendingByAddress = new Map(this.#pendingByAddress);
    return this.#waitUntil(() => this.#queuedAddresses.length === 0 && this.#pendingHitCount < MAX_PENDING_HITS);
  }

  drain(): Promise<void> {
    return this.#waitUntil(() => this.#pendingHitCount === 0);
  }

  close(): void {
    this.#progressBar?.stop();
  }

  #waitUntil(condition: () => boolean): Promise<void> {
    const { promise, resolve } = Promise.withResolvers<void>();
    this.#onProgress = () => condition() && resolve();
    this.#onProgress();
    return promise;
  }

  #enqueueHit(address: string | undefined, pending: PendingHit): void {
    this.#pendingHitCount++;
    if (this.#pendingByAddress.get(address)?.push(pending)) return;
    this.#pendingByAddress.set(address, [pending]);
    this.#queuedAddresses.push(address);
    if (this.#workerCount < MAX_WORKERS) void this.#runWorker();
  }

  async #runWorker(): Promise<void> {
    this.#workerCount++;
    while (this.#queuedAddresses.length > 0) {
      const address = this.#queuedAddresses.shift();
      // The array grows during the loop if more hits from `address` are added.
      for (const { hit, client, listVerdict } of this.#pendingByAddress.get(address) as PendingHit[]) {
        const isListed = listVerdict && (await listVerdict).verification === "verified";
        if (!isListed && client.address && this.#dns.needsLookup(hit.crawler, client.address))
          await this.#dns.resolveCheck(hit.crawler, client.address);
        this.#onVerdict(hit, await this.#verifier.verifyLogEntry(hit.crawler, client, this.#dns), address);
        this.#pendingHitCount--;
      }
      this.#pendingByAddress.delete(address);
      this.#showProgress();
      this.#onProgress?.();
    }
    this.#workerCount--;
  }

  #showProgress(): void {
    if (!process.stderr.isTTY) return;
    if (!this.#progressBar) {
      const format = "Verifying: {value} addresses so far";
      // By default the bar disables line wrapping, and Ctrl-C would leave the terminal that way.
      this.#progressBar = new SingleBar({ format, stream: process.stderr, clearOnComplete: true, linewrap: true });
      this.#progressBar.start(Number.MAX_SAFE_INTEGER, 0);
    }
    this.#progressBar.increment();
  }
}
