import {
  getCollapsedSlashVariants,
  getResolvedPaths,
  getUrlPathname,
  hasPathVariants,
  type RequestTarget,
} from "../http/target.js";
import type { IncrementalJob } from "../util/incremental-job.js";
import { PatternIndex } from "../util/patterns/pattern-index.js";
import { encodePath } from "./encoding.js";
import type { RobotsGroup, RobotsRule } from "./read.js";

/** An encoded path without a doubled or escaped separator, or a segment that starts with a dot, resolves only to itself. */
const RESOLVABLE_SYNTAX = /\/[/.]|%2F|%5C/;
const DOT_SEGMENT = /(?:\/|%5C)\.\.?(?:\/|%5C|$)/;

/** The rules that apply to one crawler: those of all its groups, merged and indexed. */
export class RuleSet {
  readonly groups: readonly RobotsGroup[];
  readonly rules: readonly RobotsRule[];
  readonly index = new PatternIndex<RobotsRule>();

  private constructor(groups: readonly RobotsGroup[]) {
    this.groups = groups;
    this.rules = groups.length === 1 ? (groups[0] as RobotsGroup).rules : groups.flatMap((group) => group.rules);
  }

  static *compile(groups: readonly RobotsGroup[]): IncrementalJob<RuleSet> {
    const ruleSet = new RuleSet(groups);
    yield* ruleSet.index.addEntries(ruleSet.rules);
    return ruleSet;
  }

  /** Returns the rule that decides a path and query under RFC 9309, or `undefined` if none matches. */
  matchPath(pathAndQuery: string): RobotsRule | undefined {
    return this.matchEncoded(encodePath(pathAndQuery));
  }

  /** `matchPath` for text that is already in the form that `encodePath` returns. */
  matchEncoded(encodedPathAndQuery: string): RobotsRule | undefined {
    let winner: RobotsRule | undefined;
    for (const rule of this.index.findMatches(encodedPathAndQuery)) {
      if (!winner || takesPrecedence(rule, winner)) winner = rule;
    }
    return winner;
  }

  /** Returns the `Disallow` rule that refuses a request, either by its path as sent or by a path that the app may resolve it to. */
  findBlockingRule({ path, query }: RequestTarget): RobotsRule | undefined {
    const directRule = this.matchPath(path + query);
    if (directRule && !directRule.allow) return directRule;
    if (!hasPathVariants(path)) return undefined;

    const encoded = encodePath(path);
    if (!RESOLVABLE_SYNTAX.test(encoded)) return undefined;
    const decoded = encoded.replaceAll("%2F", "/");
    const decodedVariants = new Set([
      decoded,
      ...getResolvedPaths(decoded, "%5C"),
      ...getCollapsedSlashVariants(decoded),
    ]);
    // No crawler sends a dot segment, so a path that has one is matched with its escaped slashes decoded.
    const resolvedVariants = DOT_SEGMENT.test(decoded)
      ? decodedVariants
      : [...getResolvedPaths(encoded), ...getCollapsedSlashVariants(encoded)];
    for (const variant of [...resolvedVariants, getUrlPathname(path) ?? path]) {
      const rule = variant === encoded || variant === path ? undefined : this.matchPath(variant + query);
      if (rule && !rule.allow) return rule;
    }

    // Crawlers treat an escaped slash as part of a segment, as in /band/AC%2FDC, and so does the gate. It counts as a
    // separator only where it would evade a rule's literal prefix, as /private%2Ff evades `Disallow: /private/`.
    for (const variant of decodedVariants) {
      const rule = variant === encoded ? undefined : this.matchPath(variant + query);
      if (!rule || rule.allow || rule.length <= (directRule?.length ?? 0)) continue;
      if (!(encoded + encodePath(query)).startsWith(rule.pattern.prefix)) return rule;
    }
    return undefined;
  }
}

/** The longer rule wins, and `Allow` wins a tie (RFC 9309, 2.2.2). Between equivalent rules, the earlier line is reported. */
function takesPrecedence(rule: RobotsRule, other: RobotsRule): boolean {
  if (rule.length !== other.length) return rule.length > other.length;
  return rule.allow === other.allow ? rule.line.number < other.line.number : rule.allow;
}
