// The levels of the options at which rules can be set: the top level, hosts and routes.
import type { RuleOverrides } from "../policy/policy.js";
import type { ParsedOptions } from "./schema.js";

/** Returns the options of the top level and of each host. */
export function listSiteOptions(options: ParsedOptions) {
  return [options, ...(options.hosts?.values() ?? [])];
}

/** Returns the rules of the top level and of each host and route, with the prefix of their option paths. */
export function listRuleLevels(options: ParsedOptions): (readonly [optionPath: string, rules: RuleOverrides])[] {
  const hosts = [...(options.hosts ?? [])].map(([host, site]) => [`hosts["${host}"].`, site] as const);
  return [["", options] as const, ...hosts].flatMap(([optionPath, site]) => [
    [optionPath, site] as const,
    ...(site.routes ?? []).map((route, index) => [`${optionPath}routes[${index}].`, route] as const),
  ]);
}
