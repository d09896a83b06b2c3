import crypto, { type KeyObject } from "node:crypto";
import { isRecord } from "../../util/is-record.js";
import { MIB } from "../../util/text.js";
import type { ResourceFormat, ResourceSnapshot } from "../cached-resource.js";

export interface SigningKey {
  readonly publicKey: KeyObject;
  /** `notBefore` and `expires` are Unix times in seconds. */
  readonly notBefore: number;
  readonly expires: number;
}

export interface KeyDirectory extends ResourceSnapshot {
  /** Each Ed25519 key by its thumbprint, and also by its `kid`, which Google sends as `keyid`. */
  readonly keys: ReadonlyMap<string, SigningKey>;
}

export const DIRECTORY_PATH = "/.well-known/http-message-signatures-directory";

const MAX_KEY_COUNT = 100;
const OTHER_KEY_TYPES: readonly unknown[] = ["RSA", "EC", "oct", "AKP", "Ed448", "X25519", "X448"];
/** In seconds this is after the year 5000, so a larger timestamp is in milliseconds. */
const MAX_UNIX_SECONDS = 1e11;

export const KEY_DIRECTORY_FORMAT: ResourceFormat<KeyDirectory> = {
  kind: "key directory",
  parse: parseKeyDirectory,
  countEntries: ({ keys }) => new Set(keys.values()).size,
  maxBytes: MIB,
  followsRedirects: false,
  authoritativeMs: 60_000,
  warningCode: "CRAWLGATE_DIRECTORY_FAILED",
  formatWarning: (name, problem) =>
    `The key directory ${name} ${problem}. Until that is fixed, only the keys already loaded from it can verify a request.`,
};

/** A directory with no Ed25519 key is valid: that is how a signer revokes its last key. */
export function parseKeyDirectory(text: string): KeyDirectory {
  const entries: unknown = JSON.parse(text)?.keys;
  if (!Array.isArray(entries)) throw new Error('the JSON has no "keys" array');
  if (entries.length > MAX_KEY_COUNT)
    throw new RangeError(`the directory has ${entries.length} keys; the limit is ${MAX_KEY_COUNT}`);

  const keys = new Map<string, SigningKey>();
  let invalidCount = 0;
  for (const { kty, crv, x, kid, nbf, exp } of entries.map((entry) => (isRecord(entry) ? entry : {}))) {
    if (kty !== "OKP" || crv !== "Ed25519" || typeof x !== "string" || !/^[\w-]{43}=?$/.test(x)) {
      if (!OTHER_KEY_TYPES.includes(kty) && !OTHER_KEY_TYPES.includes(crv)) invalidCount++;
      continue;
    }
    // With its properties in this order, `jwk` serializes to the input of the thumbprint (RFC 7638).
    const jwk = { crv, kty, x: x.replace("=", "") };
    const publicKey = crypto.createPublicKey({ key: jwk, format: "jwk" });
    const key = {
      publicKey,
      notBefore: parseUnixSeconds(nbf) ?? 0,
      expires: parseUnixSeconds(exp) ?? Number.POSITIVE_INFINITY,
    };
    keys.set(crypto.hash("sha256", JSON.stringify(jwk), "base64url"), key);
    if (typeof kid === "string") keys.getOrInsert(kid, key);
  }
  return { keys, parseWarning: invalidCount > 0 ? `it has ${invalidCount} entries that are not keys` : undefined };
}

export function verifySignature({ publicKey }: SigningKey, base: string, signatureBytes: Uint8Array): boolean {
  return crypto.verify(null, Buffer.from(base, "latin1"), publicKey, signatureBytes);
}

function parseUnixSeconds(timestamp: unknown): number | undefined {
  if (typeof timestamp !== "number") return undefined;
  return timestamp > MAX_UNIX_SECONDS ? timestamp / 1000 : timestamp;
}
