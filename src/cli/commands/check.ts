import { existsSync } from "node:fs";
import { listSiteOptions } from "../../config/levels.js";
import type { ParsedOptions } from "../../config/schema.js";
import { MAX_ROBOTS_BYTES } from "../../robots/read.js";
import { Robots } from "../../robots/robots.js";
import { hasRobotsSource } from "../../robots/source.js";
import { printJson, printLine } from "../../util/terminal.js";
import { describeError, readBody } from "../../util/text.js";
import { readTextFile } from "../../util/watch-file.js";
import { type CheckReport, formatCheckReport, removeDuplicates } from "../check/check-report.js";
import { checkLiveSite } from "../check/live-site.js";
import { findHiddenNoindexInPolicy, findUnpublishedRefusals, lintSource, PLACEHOLDER } from "../check/robots-checks.js";
import { type CommandHandler, EXIT_CODE, type SharedFlags } from "../command.js";
import { createGate, type GateOverrides, loadConfig, loadGate } from "../config.js";
import { getPublishedRobots } from "../simulate.js";

const DEFAULT_FILES = ["robots.txt", "public/robots.txt"];
const URL_WITHOUT_SCHEME = /^(?:localhost|[\w-]+(?:\.[\w-]+)+(?<!\.txt))(?:[:/]|$)/i;
/** The findings already include these mistakes. */
const GATE_OVERRIDES: GateOverrides = { silencedWarnings: ["CRAWLGATE_ROBOTS_MISTAKE"] };

export const runCommand: CommandHandler = async ([target], flags) => {
  const isUrl = target !== undefined && /^https?:\/\//i.test(target);
  const report = isUrl
    ? await checkLiveSite(target, await loadGate(flags, GATE_OVERRIDES))
    : await checkFiles(target, flags);
  if (flags.format === "json") printJson(report);
  else printLine(formatCheckReport(report));
  return report.findings.length > 0 ? EXIT_CODE.finding : EXIT_CODE.success;
};

/** Checks `file`, else the config's robots.txt for every host, else one of `DEFAULT_FILES`. */
async function checkFiles(file: string | undefined, flags: SharedFlags): Promise<CheckReport> {
  const { options } = await loadConfig(flags);
  const robotsOptions = listSiteOptions(options).flatMap(({ robots }) => robots || []);
  const sources: { file?: string; text?: string }[] = file ? [{ file }] : robotsOptions.filter(hasRobotsSource);
  const defaultFile = sources.length === 0 && DEFAULT_FILES.find((path) => existsSync(path));
  if (defaultFile) sources.push({ file: defaultFile });
  if (sources.length === 0 && robotsOptions.length === 0)
    throw new Error(`found no robots option in a config, and no ${DEFAULT_FILES.join(" or ")}. Give a file or a URL.`);

  // The files are read here because a gate throws at set-up for the worst mistakes, such as HTML.
  const robotsBySource = new Map<string, Robots>();
  for (const [index, { file, text = "" }] of sources.entries()) {
    const source = file ?? `robots.text${index > 0 ? ` (${index + 1})` : ""}`;
    robotsBySource.set(source, new Robots(file ? await readRobotsFile(file) : text));
  }
  const lintResults = [...robotsBySource].map(([source, robots]) => lintSource(source, robots, options.catalogue));
  const report: CheckReport = {
    sources: sources.length > 0 ? [...robotsBySource.keys()] : ["the served robots.txt"],
    findings: lintResults.flatMap(({ findings }) => findings),
    unenforced: lintResults.flatMap(({ unenforced }) => unenforced),
    unpublished: [],
  };

  // A file that the config does not name is compared, as written, with the top level's tags.
  const standaloneFile = file || (robotsOptions.length === 0 && defaultFile);
  if (standaloneFile) {
    const gate = createGate({ ...options, robots: undefined, hosts: undefined }, flags);
    const robots = robotsBySource.get(standaloneFile) as Robots;
    return {
      ...report,
      findings: [...report.findings, ...findHiddenNoindexInPolicy(gate, options, undefined, standaloneFile, robots)],
    };
  }
  return report.findings.some(({ code }) => code === "not-text") ? report : addPolicyChecks(report, options, flags);
}

/** Compares each host's served robots.txt with its policy, as it is once enforced. */
async function addPolicyChecks(report: CheckReport, options: ParsedOptions, flags: SharedFlags): Promise<CheckReport> {
  const gate = createGate(options, flags, { ...GATE_OVERRIDES, mode: "enforce" });
  let { findings, unpublished } = report;
  for (const hostPattern of [undefined, ...(options.hosts?.keys() ?? [])]) {
    const host = hostPattern?.replace("*", PLACEHOLDER);
    const { robots, isServedByGate } = (await getPublishedRobots(gate, host)) ?? {};
    if (!robots) continue;
    const source = `the served robots.txt${hostPattern ? ` of ${hostPattern}` : ""}`;
    // A host inherits the top level's routes, and would repeat its results.
    const messages = new Set(findings.map(({ message }) => message));
    findings = findings.concat(
      findHiddenNoindexInPolicy(gate, options, host, source, robots).filter(({ message }) => !messages.has(message)),
    );
    if (isServedByGate) unpublished = unpublished.concat(await findUnpublishedRefusals(gate, options, host, robots));
  }
  return { ...report, findings, unpublished: removeDuplicates(unpublished, ({ rule, path }) => rule + path) };
}

async function readRobotsFile(file: string): Promise<string> {
  try {
    return file === "-" ? await readBody(process.stdin, MAX_ROBOTS_BYTES) : readTextFile(file, MAX_ROBOTS_BYTES);
  } catch (error) {
    const hint = URL_WITHOUT_SCHEME.test(file) ? ". For a site, start with https://" : "";
    throw new Error(`cannot read ${file}: ${describeError(error)}${hint}`, { cause: error });
  }
}
