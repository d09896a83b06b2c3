import { once } from "node:events";
import { formatListenAddress, parseListenAddress } from "../../adapters/forward-auth/listen-address.js";
import { startService } from "../../adapters/forward-auth/service.js";
import type { VisitRecord } from "../../gate/visit.js";
import { type CommandHandler, EXIT_CODE } from "../command.js";
import { getDnsOptions, loadRequiredConfig } from "../config.js";

/** Visits are written in batches, since a write call costs more than the rest of a crawler's request. */
const FLUSH_DELAY_MS = 20;
const LOOPBACK_HOST = /^(?:127\.|::1$)/;

export const runCommand: CommandHandler<{ listen: string }> = async (_, flags) => {
  const address = parseListenAddress(flags.listen);
  const { options, inlineOptions } = await loadRequiredConfig(flags);
  const stopSignal = Promise.race([once(process, "SIGTERM"), once(process, "SIGINT")]);

  using visitLog = createVisitLog();
  const serviceOptions = {
    ...inlineOptions,
    ...(flags.dnsServer !== undefined && {
      verify: { ...(inlineOptions.verify as object), dns: getDnsOptions(options, flags.dnsServer) },
    }),
    // The config's logger may write to stdout, among the visits. Without one, warnings go to stderr.
    logger: undefined,
    onVisit(visit: VisitRecord) {
      visitLog.writeVisit(visit);
      return options.onVisit?.(visit);
    },
  };
  await using service = await startService(serviceOptions, address);
  if ("host" in address && !LOOPBACK_HOST.test(address.host)) {
    console.error(
      `crawlgate: ${address.host} is not loopback. Let only the proxy connect, since the service trusts its clients' headers.`,
    );
  }
  console.error(`crawlgate: listening on ${formatListenAddress(service.address)}`);
  await stopSignal;
  return EXIT_CODE.success;
};

/** Writes visits to stdout as JSON lines. Disposing it writes the pending ones. */
function createVisitLog() {
  let pendingLines = "";
  const flushLines = () => {
    if (pendingLines) process.stdout.write(pendingLines);
    pendingLines = "";
  };
  const writeVisit = (visit: VisitRecord) => {
    if (!pendingLines) setTimeout(flushLines, FLUSH_DELAY_MS);
    pendingLines += `${JSON.stringify(visit)}\n`;
  };
  return { writeVisit, [Symbol.dispose]: flushLines };
}
