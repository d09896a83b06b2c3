import { isIPv6 } from "node:net";
import { copyString } from "../util/text.js";

/** An IP address, parsed once and compared by value. */
export interface IpAddress {
  /** The canonical form, as a new string: a slice of a header would keep the whole header alive in a cache. */
  readonly text: string;
  /** A number for IPv4, a bigint for IPv6. */
  readonly value: number | bigint;
}

const ADDRESS_WITH_PORT = /^(?:\[(.*)\](?::\d{1,5})?|([\d.]+):\d{1,5})$/;
const IPV4_MAPPED_PREFIX = "::ffff:";
/** The first 96 bits of `::ffff:0:0/96` and `64:ff9b::/96`. */
const EMBEDDED_IPV4_PREFIXES = [0xffffn, 0x64ff9bn << 64n];
const MAX_ADDRESS_LENGTH = 64;
const ZERO_CHAR_CODE = 48;
const DOT_CHAR_CODE = 46;

/** Parses an address as sockets and proxies write it: with a port, in brackets, or as IPv4 embedded in IPv6 (mapped or NAT64). */
export function parseAddress(text: string | undefined): IpAddress | undefined {
  if (typeof text !== "string" || text.length > MAX_ADDRESS_LENGTH) return undefined;
  const ipv4 = parseIpv4(text, text.startsWith(IPV4_MAPPED_PREFIX) ? IPV4_MAPPED_PREFIX.length : 0);
  if (ipv4) return ipv4;

  const host = text.trim().replace(ADDRESS_WITH_PORT, "$1$2").split("%", 1)[0] as string;
  if (!isIPv6(host)) return parseIpv4(host, 0);
  // The URL serializer gives the RFC 5952 form, with every group in hexadecimal.
  const canonical = new URL(`http://[${host}]`).hostname.slice(1, -1);
  const [head = "", tail = ""] = canonical.split("::").map(padHexGroups);
  const value = BigInt(`0x${head}${tail.padStart(32 - head.length, "0")}`);
  return EMBEDDED_IPV4_PREFIXES.includes(value >> 32n)
    ? createIpv4Address(Number(value & 0xffffffffn))
    : { text: canonical, value };
}

function padHexGroups(groups: string): string {
  let hex = "";
  if (groups) for (const group of groups.split(":")) hex += group.padStart(4, "0");
  return hex;
}

/** Accepts only four decimal octets. The URL parser would also accept "1", "0x7f.1" and "010.0.0.1". */
function parseIpv4(text: string, start: number): IpAddress | undefined {
  let value = 0;
  let position = start;
  for (let octetIndex = 0; octetIndex < 4; octetIndex++) {
    if (octetIndex > 0 && (position === text.length || text.charCodeAt(position++) !== DOT_CHAR_CODE)) return undefined;
    const octetStart = position;
    let octet = 0;
    for (; position < text.length; position++) {
      const digit = text.charCodeAt(position) - ZERO_CHAR_CODE;
      if (digit < 0 || digit > 9) break;
      if (position > octetStart && octet === 0) return undefined;
      octet = octet * 10 + digit;
    }
    if (position === octetStart || octet > 255) return undefined;
    value = value * 256 + octet;
  }
  return position < text.length ? undefined : { text: copyString(text.slice(start)), value };
}

function createIpv4Address(value: number): IpAddress {
  return { text: `${value >>> 24}.${(value >>> 16) & 255}.${(value >>> 8) & 255}.${value & 255}`, value };
}

/** Returns the reverse DNS name, which has the address's PTR records. */
export function formatArpaName({ value }: IpAddress): string {
  if (typeof value === "number")
    return `${value & 255}.${(value >>> 8) & 255}.${(value >>> 16) & 255}.${value >>> 24}.in-addr.arpa`;
  return `${[...value.toString(16).padStart(32, "0")].reverse().join(".")}.ip6.arpa`;
}
