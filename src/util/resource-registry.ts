interface RegistryEntry {
  readonly value: unknown;
  readonly lifetime: AbortController;
  readonly holders: Set<AbortSignal>;
}

/**
 * Reference-counted resources that outlive one compiled policy, such as a downloaded IP list or a watched file.
 * A new policy acquires its resources before the old one is disposed, so those that both use keep their state.
 */
export class ResourceRegistry {
  readonly #entries = new Map<string, RegistryEntry>();
  readonly #holders = new WeakSet<AbortSignal>();

  /**
   * Returns the resource for `key`, and holds it until `holder` aborts.
   *
   * @param key Identifies the resource. Start it with the resource's kind, since the value's type is not checked.
   * @param create Called if nothing holds `key`. Its signal aborts when the last holder has released the resource.
   */
  acquire<Resource>(key: string, holder: AbortSignal, create: (signal: AbortSignal) => Resource): Resource {
    const entry = this.#entries.getOrInsertComputed(key, () => {
      const lifetime = new AbortController();
      try {
        return { value: create(lifetime.signal), lifetime, holders: new Set() };
      } catch (error) {
        lifetime.abort();
        throw error;
      }
    });
    entry.holders.add(holder);
    if (!this.#holders.has(holder))
      holder.addEventListener("abort", () => this.#releaseResources(holder), { once: true });
    this.#holders.add(holder);
    return entry.value as Resource;
  }

  #releaseResources(holder: AbortSignal): void {
    for (const [key, { holders, lifetime }] of this.#entries) {
      holders.delete(holder);
      if (holders.size > 0) continue;
      this.#entries.delete(key);
      lifetime.abort();
    }
  }
}

/** Where an IP list or key directory is loaded from. */
export type ResourceLocation = { readonly url: string } | { readonly file: string };

/** The state of an IP list or key directory, as listed by `gate.health()`. */
export interface ResourceHealth {
  /** Its URL, its file, or the option that contains it. */
  readonly source: string;
  /** The number of addresses and ranges, or of keys. */
  readonly size: number;
  /** Undefined until it has been loaded. */
  readonly ageSeconds: number | undefined;
  /** True if it is complete and under an hour old, and the last load succeeded. */
  readonly fresh: boolean;
  /** Why the last load failed, if it did. */
  readonly error: string | undefined;
}
