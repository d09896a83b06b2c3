// Resolves the client IP of an access log entry.
import { type Client, resolveClient } from "../http/client-ip.js";
import type { HeaderValues } from "../http/forwarding-headers.js";
import { createSingleHost } from "../http/hosts.js";
import type { IpAddress } from "../http/ip-address.js";
import { isPublicAddress } from "../http/ip-range.js";
import { UNIX_SOCKET } from "../http/proxy-chain.js";
import { isInZone } from "../http/request.js";
import { isCloudflare, NO_PROXIES, type TrustedProxies } from "../http/trusted-proxies.js";
import { memoizeByKey } from "../util/memoize.js";
import { getLoggedHeaders, type LogEntry } from "./logs/entry.js";

export function isKnownProxy(address: IpAddress): boolean {
  return !isPublicAddress(address) || isCloudflare(address);
}

/** A non-public address in a log is taken to be the site's own proxy, whether `configuredProxies` has it or not. */
export function createClientFinder(configuredProxies: TrustedProxies = NO_PROXIES): (entry: LogEntry) => Client {
  const proxies: TrustedProxies = {
    ...configuredProxies,
    isTrusted: (address, hopIndex) =>
      address !== undefined && (!isPublicAddress(address) || configuredProxies.isExplicitlyTrusted(address, hopIndex)),
  };
  const resolveLoggedClient = (reportedIp: string | undefined, headers: HeaderValues, host?: string) => {
    const isOwnZone = (zone: string) => isInZone(createSingleHost(host).name ?? "", zone);
    // A log does not have the real peer if nginx's real_ip replaced it, so it is taken to be a local proxy.
    return resolveClient({ peer: UNIX_SOCKET, reportedIp, isFromLog: true, headers, isOwnZone }, proxies);
  };
  const resolveWithoutHeaders = memoizeByKey((address) => resolveLoggedClient(address, {}));
  return (entry) => {
    const { address, headers, forwardedFor, host } = entry;
    if (!headers && (!forwardedFor || forwardedFor === "-")) return resolveWithoutHeaders(address);
    const loggedHeaders = getLoggedHeaders(entry);
    return entry.hasAddressList
      ? resolveLoggedClient(undefined, { ...loggedHeaders, "x-forwarded-for": `${forwardedFor}, ${address}` }, host)
      : resolveLoggedClient(address, loggedHeaders, host);
  };
}
