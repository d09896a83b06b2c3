import { type Crawler, hasKnownOperator } from "../../crawlers/crawler.js";
import type { Explanation } from "../../gate/explain.js";
import type { Gate } from "../../gate/gate.js";
import { formatTable, printJson, printLine } from "../../util/terminal.js";
import { escapeControlCharacters } from "../../util/text.js";
import { type CommandHandler, EXIT_CODE } from "../command.js";
import { createGate, loadGate } from "../config.js";
import { getOptOuts, type OptOut } from "../opt-outs.js";
import {
  BROWSER_USER_AGENT,
  findDisallowRule,
  getDirectives,
  getHostname,
  getPublishedRobots,
  getUrlPolicy,
  isUnpublishedRefusal,
  type PublishedRobots,
  parseCrawlerFlag,
  simulateRequest,
} from "../simulate.js";

interface ExplainedRequest extends Explanation {
  /** The limits that the request counts against, each with its rule. */
  readonly limits: readonly string[];
  /** Where robots.txt and the gate's decision differ. */
  readonly notes: readonly string[];
  readonly training: OptOut | undefined;
}

const MAIN_CRAWLER_IDS = [
  ...["amazonbot", "amzn-searchbot", "amzn-user", "googlebot", "bingbot", "applebot", "gptbot", "oai-searchbot"],
  ...["chatgpt-user", "claudebot", "claude-searchbot", "perplexitybot", "meta-externalagent", "ccbot", "bytespider"],
];

const ENFORCE_MODE = 'mode: "enforce"';
const NO_ROBOTS_NOTE = "The config has no robots option, so a robots.txt that your app serves itself was not read.";
const NOT_SERVED_NOTE =
  'The gate does not serve robots.txt, so your file was read as written. "crawlgate robots" prints it with the policy\'s groups.';

export const runCommand: CommandHandler<{ as?: string; ip?: string }> = async ([url = ""], flags) => {
  const { gate, options, configFile } = await loadGate(flags, { useCliTimeout: true });
  if (!configFile) console.error("Found no crawlgate.config.* and no --config, so these are the defaults.");
  if (!gate.policy.isEnforcing)
    console.error('The config has mode: "report", so the gate adds no X-Robots-Tag and nothing to robots.txt yet.');

  const mainIds = MAIN_CRAWLER_IDS.filter((id) => !gate.policy.catalogue.get(id)?.robotsOnly);
  const userAgents = (flags.as === undefined ? mainIds : [flags.as]).map((name) => parseCrawlerFlag(gate, name));
  let optOuts = await getPageOptOuts(gate, url);
  if (!gate.policy.isEnforcing)
    optOuts = addModeFix(optOuts, await getPageOptOuts(createGate(options, flags, { mode: "enforce" }), url));
  const published = await getPublishedRobots(gate, getHostname(url));

  const requests = await Promise.all(
    userAgents.map(async (userAgent): Promise<ExplainedRequest> => {
      const explanation = await simulateRequest(gate, url, userAgent, flags.ip);
      const crawler = gate.policy.identify(userAgent);
      return {
        ...explanation,
        limits: crawler && explanation.reason === "allowed" ? describeLimits(gate, crawler, url) : [],
        notes: crawler && published ? await describeRobotsMismatch(gate, published, crawler, userAgent, url) : [],
        training: optOuts.find(({ operator }) => operator === crawler?.operator),
      };
    }),
  );

  if (flags.as !== undefined) {
    const [request] = requests as [ExplainedRequest];
    if (flags.format === "json") printJson(request);
    else printLine(formatRequest(request, gate.policy.identify(userAgents[0])));
    return request.action === "allow" ? EXIT_CODE.success : EXIT_CODE.finding;
  }
  if (flags.format === "json") printJson(requests);
  else {
    const browser = await simulateRequest(gate, url, BROWSER_USER_AGENT);
    printLine([formatOverview(requests, browser, flags.ip), formatOptOuts(optOuts, published)].join("\n\n"));
  }
  return EXIT_CODE.success;
};

async function getPageOptOuts(gate: Gate, url: string): Promise<OptOut[]> {
  // First, because it validates `url`.
  const directives = await getDirectives(gate, url);
  const robots = (await getPublishedRobots(gate, getHostname(url)))?.robots;
  const today = new Date().toISOString().slice(0, 10);
  return getOptOuts({ url, robots, directives, catalogue: gate.policy.catalogue, today });
}

/** In report mode the config may already have the options that opt out, and then `mode` is the whole fix. */
function addModeFix(optOuts: readonly OptOut[], enforcedOptOuts: readonly OptOut[]): OptOut[] {
  return optOuts.map((optOut, index) => {
    const fix = enforcedOptOuts[index]?.fix;
    return optOut.told ? optOut : { ...optOut, fix: fix ? `${ENFORCE_MODE} and ${fix}` : ENFORCE_MODE };
  });
}

function describeLimits(gate: Gate, crawler: Crawler, url: string): string[] {
  const { rate, concurrency } = getUrlPolicy(gate, url).getLimit(crawler) ?? {};
  return [
    rate ? `${rate.requests} per ${rate.seconds} s (${rate.ruleRef.text})` : [],
    concurrency ? `${concurrency.maxInFlight} in flight per process (${concurrency.ruleRef.text})` : [],
  ].flat();
}

/** Compares robots.txt with the decision for a genuine request, whatever `--ip` says. */
async function describeRobotsMismatch(
  gate: Gate,
  { robots, isServedByGate }: PublishedRobots,
  crawler: Crawler,
  userAgent: string,
  url: string,
): Promise<string[]> {
  const explanation = await simulateRequest(gate, url, userAgent);
  if (explanation.reason !== "allowed") {
    const isUnpublished =
      gate.policy.isEnforcing && isServedByGate && isUnpublishedRefusal(explanation, robots, crawler, url);
    return isUnpublished ? ["The refusal is enforced but not published: robots.txt allows this URL."] : [];
  }
  const mayObeyWildcard = crawler.ignoresWildcard && !crawler.neverObeysWildcard && !robots.findGroupToken(crawler);
  const rule = findDisallowRule(robots, mayObeyWildcard ? "*" : crawler, url);
  if (!rule) return [];
  const quotedRule = `"${rule.line.text}"${mayObeyWildcard ? " for User-agent: *" : ""}`;
  const cause = getUrlPolicy(gate, url).enforcesRobots ? "on this crawler" : "here (enforceRobots: false)";
  return [`robots.txt has ${quotedRule}. The gate does not enforce it ${cause}, but the crawler may obey it.`];
}

function formatDecision({ action, status, enforced }: Explanation): string {
  if (action === "allow") return action;
  return enforced ? `${action} (${status})` : `would ${action} (report mode)`;
}

function formatRule({ rule, reason }: Explanation): string | undefined {
  if (reason === "dnsFailed") return `${rule} (the address is not on the IP list, and DNS failed)`;
  return rule ?? (reason === "allowed" ? undefined : reason);
}

function formatVisitor(crawler: Crawler | undefined): string {
  if (!crawler) return "not a crawler: no rule for crawlers applies to this User-Agent";
  if (crawler.purpose === "unlisted") return `unlisted (${crawler.token}, a bot that is not in the catalogue)`;
  return `${crawler.id} (${hasKnownOperator(crawler) ? `${crawler.operator}, ` : ""}${crawler.purpose})`;
}

function formatOptOut({ told, signals, fix }: OptOut): [status: string, detail: string] {
  return told ? ["told not to train", signals.map(({ detail }) => detail).join("; ")] : ["not told", `add ${fix}`];
}

function formatRequest(request: ExplainedRequest, crawler: Crawler | undefined): string {
  const { crawler: identity, headers, limits, notes, training } = request;
  return formatTable([
    ["Visitor", formatVisitor(crawler)],
    ...(identity ? [["Verification", `${identity.verification}: ${identity.evidence}`]] : []),
    ["Decision", formatDecision(request)],
    ["Rule", formatRule(request) ?? "no rule refuses it"],
    ...limits.map((limit) => ["Limit", limit]),
    ...Object.entries(headers).flatMap(([name, values]) =>
      [values].flat().map((value) => ["Header", `${name}: ${value}`]),
    ),
    ...(training ? [["Training", `${training.operator} is ${formatOptOut(training).join(": ")}`]] : []),
    ...[...notes, training?.note ?? []].flat().map((note) => ["Note", note]),
  ]);
}

function formatOverview(requests: readonly ExplainedRequest[], browser: Explanation, ip: string | undefined): string {
  const rows = requests.map((request) => {
    const { id = "", purpose = "", verification = "" } = request.crawler ?? {};
    const rule = formatRule(request) ?? request.limits.map((limit) => `at most ${limit}`).join(", ");
    return [id, purpose, ...(ip ? [verification] : []), formatDecision(request), rule];
  });
  const requestsByNote = Map.groupBy(
    requests.flatMap(({ notes, crawler }) => notes.map((note) => ({ note, id: crawler?.id }))),
    ({ note }) => note,
  );
  const footer = [
    ...(browser.action === "allow" ? [] : [`A browser: ${formatDecision(browser)}, by ${formatRule(browser)}.`]),
    ...[requests[0]?.headers["X-Robots-Tag"] ?? []].flat().map((line) => `X-Robots-Tag: ${line}`),
    ...[...requestsByNote].map(([note, group]) => `Note for ${group.map(({ id }) => id).join(", ")}: ${note}`),
    ...(ip ? [] : ["Each crawler is assumed to be genuine. Give --ip to verify an address."]),
  ];
  const table = formatTable([["Crawler", "Purpose", ...(ip ? ["Verification"] : []), "Decision", "Rule"], ...rows]);
  return [table, "", ...footer.map(escapeControlCharacters)].join("\n").trimEnd();
}

function formatOptOuts(optOuts: readonly OptOut[], published: PublishedRobots | undefined): string {
  const rows = optOuts.map((optOut) => [optOut.operator, ...formatOptOut(optOut)]);
  const notes = optOuts.flatMap(({ note }) => note ?? []);
  if (!published?.isServedByGate) notes.push(published ? NOT_SERVED_NOTE : NO_ROBOTS_NOTE);
  return [formatTable([["Operator", "Training", "Signal"], ...rows]), "", ...notes].join("\n");
}
