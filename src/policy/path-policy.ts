// Combines the routes that match one normalized path into a policy.
//
// Normally the routes are applied in order of precedence. But a client chooses the alias and the query, and must not
// gain by that choice: the exception `/*.json$` must not open `/members/__data.json`. So the policy of all matching
// routes is computed first, and then the restrictions that an exception was not entitled to lift are added back.
import type { Crawler } from "../crawlers/crawler.js";
import type { RequestTarget } from "../http/target.js";
import { mergeLimits } from "../util/limit.js";
import type { RuleRef } from "../util/rule-ref.js";
import { type Alias, parseAlias } from "./aliases.js";
import { addRestrictions, applyOverrides, type EffectivePolicy, pickAccessControls } from "./policy.js";
import { addTrailingSlash } from "./route-paths.js";
import { compareRoutes, findMatchingRoutes, type Route, type RouteTable } from "./routes.js";

/** Bounds the cache, because wildcard routes can match in any combination and the client chooses which. */
const MAX_CACHED_POLICIES = 10_000;
const FILE_EXTENSION = /\.[^/.]*$/;

/** A node of a trie whose keys are sequences of routes. `policy` is the result of applying them in that order. */
interface PolicyCacheNode {
  readonly policy: EffectivePolicy;
  readonly children: Map<Route, PolicyCacheNode>;
}

/** The routes that match a request, by which path they match. For a path that is no alias, only `page` has any. */
interface RouteMatches {
  /** Match the page, such as `/a`, or spell out the alias itself. */
  readonly page: Route[];
  /** Match a name of the page's file, such as `/a.html`. */
  readonly file: Route[];
  /** Match the data URL, such as `/a/__data.json`. */
  readonly data: Route[];
}

export class PathPolicyResolver {
  readonly #tables: readonly RouteTable[];
  readonly #cacheRoot: PolicyCacheNode;
  #cacheSize = 0;

  constructor(basePolicy: EffectivePolicy, tables: readonly RouteTable[]) {
    this.#tables = tables;
    this.#cacheRoot = { policy: basePolicy, children: new Map() };
  }

  /** `path` is one result of `getPathVariants` for `target`. */
  getPolicy(path: string, target: RequestTarget): EffectivePolicy {
    const alias = parseAlias(path, target.isForwardAuth === true);
    const pagePath = alias?.pagePath ?? path;
    const pageRoutes = this.#findRoutes(pagePath, target);
    const isSimple =
      pageRoutes.every(isUnconditional) && (!alias || this.#matchesSameRoutes(alias, pageRoutes, target));
    if (isSimple) return this.#applyRoutes(pageRoutes);

    const matches = alias ? this.#matchAlias(alias, pageRoutes, target) : { page: pageRoutes, file: [], data: [] };
    // `/docs/*.html` implies `/docs/*`. That is certain for `/docs/v2/`, and only a guess for `/docs/intro`.
    const isDirectory = !alias && path.endsWith("/");
    const guessedRoutes = matches.page.filter((route) => !isDirectory && route.implicit?.hasWildcardName);
    const page = matches.page.filter((route) => !guessedRoutes.includes(route));
    const routes = [...new Set([...page, ...matches.file, ...matches.data])];

    const policy = this.#combineRoutes(routes, { ...matches, page });
    if (guessedRoutes.length === 0 || FILE_EXTENSION.test(pagePath)) return policy;
    return addRestrictions(policy, pickGuessedRestrictions(this.#applyRoutes([...routes, ...guessedRoutes])));
  }

  #findRoutes(path: string, { query, getAppPaths }: RequestTarget): Route[] {
    if (!getAppPaths) return findMatchingRoutes(this.#tables, path, query);
    const distinctPaths = [...new Set([path, ...getAppPaths(path)])];
    return [...new Set(distinctPaths.flatMap((appPath) => findMatchingRoutes(this.#tables, appPath, query)))];
  }

  /** True if every path of `alias` matches exactly `pageRoutes`, as is usual for a URL such as `/blog/a.html`. */
  #matchesSameRoutes({ dataPath, filePaths }: Alias, pageRoutes: readonly Route[], target: RequestTarget): boolean {
    return (dataPath === undefined ? filePaths : [dataPath, ...filePaths]).every((path) => {
      const routes = this.#findRoutes(path, target);
      return routes.length === pageRoutes.length && routes.every((route) => pageRoutes.includes(route));
    });
  }

  #matchAlias({ dataPath, filePaths }: Alias, pageRoutes: readonly Route[], target: RequestTarget): RouteMatches {
    const findExplicitRoutes = (path: string) => this.#findRoutes(path, target).filter((route) => !route.implicit);
    const file = filePaths.flatMap(findExplicitRoutes);
    const data = dataPath === undefined ? [] : findExplicitRoutes(dataPath);
    const aliasRoutes = [...file, ...data];
    const page = pageRoutes.filter((route) => {
      const matchesAlias = aliasRoutes.some(({ order }) => order === route.order);
      // An implicit route is redundant where its original matches. `/*.css$` does not apply to `/a.css.data`.
      return route.implicit ? !matchesAlias : matchesAlias || !route.isFileType;
    });
    const aliasPrefixes = (dataPath === undefined ? filePaths : [dataPath, ...filePaths]).map(addTrailingSlash);
    const exactRoutes = aliasRoutes.filter((route) => route.isLiteral && aliasPrefixes.includes(route.pattern.prefix));
    return { page: [...page, ...exactRoutes], file, data };
  }

  /** `routes` is the union of the lists in `matches`. */
  #combineRoutes(routes: readonly Route[], { page, file, data }: RouteMatches): EffectivePolicy {
    let policy = this.#applyRoutes(routes);

    // 1. A query on a wildcard path, such as `/*?page=`, can lower the limit that the path has, but cannot raise it.
    const pathRoutes = routes.filter((route) => route.isLiteral || !route.queryPattern);
    if (pathRoutes.length < routes.length) {
      const limitPolicies = [this.#applyRoutes(pathRoutes), policy] as const;
      const getLimit = (crawler: Crawler) =>
        mergeLimits(limitPolicies[0].getLimit(crawler), limitPolicies[1].getLimit(crawler));
      policy = { ...policy, getLimit };
    }

    // 2. A refusal is lifted only by a route for the page or its file, not by a query, a data URL or an implicit wildcard.
    const trustedRoutes = routes.filter((route) => route.isLiteral || isUnconditional(route));
    const trustedPageRoutes = trustedRoutes.filter((route) => page.includes(route));
    const trustedFileRoutes = trustedRoutes.filter(
      (route) => page.includes(route) || (file.includes(route) && !endsWithNamedSegment(route)),
    );
    policy = addRestrictions(policy, this.#applyRoutes(trustedFileRoutes, compareByPagePrecedence));
    if (trustedFileRoutes.length === trustedPageRoutes.length) return policy;

    // 3. A route for the file overrides only the routes that also match the file. So `/*.html$` can open
    // `/members/a.html`, which `/members` matches, but not `/members.html`, which `/members` covers only as an alias.
    const pageOnlyRoutes = trustedPageRoutes.filter((route) => !file.includes(route) && !data.includes(route));
    const pagePolicy = this.#applyRoutes(trustedPageRoutes, compareByPagePrecedence);
    return addRestrictions(policy, pickRestrictionsOfRoutes(pagePolicy, pageOnlyRoutes));
  }

  /** Applies `routes` to the base policy, from the lowest precedence to the highest. */
  #applyRoutes(routes: readonly Route[], compare: (a: Route, b: Route) => number = compareRoutes): EffectivePolicy {
    let node = this.#cacheRoot;
    for (const route of routes.length > 1 ? routes.toSorted(compare) : routes)
      node = node.children.get(route) ?? this.#addCacheNode(node, route);
    return node.policy;
  }

  #addCacheNode(parent: PolicyCacheNode, route: Route): PolicyCacheNode {
    const node = { policy: applyOverrides(parent.policy, route.overrides, route.scope), children: new Map() };
    if (this.#cacheSize++ < MAX_CACHED_POLICIES) parent.children.set(route, node);
    return node;
  }
}

/** True for a route that was written in the options and that matches whatever the query is. */
function isUnconditional(route: Route): boolean {
  return !route.implicit && !route.queryPattern;
}

/** `/users/:id` matches `/users/index.html` only by taking the file's name for an id, so it must not open `/users`. */
function endsWithNamedSegment({ shape }: Route): boolean {
  return shape.hasNamedSegment === true && shape.stem.endsWith("*");
}

/** Like `compareRoutes`, except that the implicit route of `/a.html` ranks just below an explicit `/a`. */
function compareByPagePrecedence(a: Route, b: Route): number {
  const getLength = ({ implicit, length }: Route) => (implicit ? implicit.pageLength - 0.5 : length);
  return getLength(a) - getLength(b) || a.order - b.order;
}

/** A wrong guess must not remove a page from search results, so only `verifiedOnly` can refuse a search crawler. */
function pickGuessedRestrictions(policy: EffectivePolicy): EffectivePolicy {
  return {
    ...pickAccessControls(policy),
    getBlockingRule: (crawler) => (crawler.purpose === "search" ? undefined : policy.getBlockingRule(crawler)),
  };
}

/** Returns `policy` without the refusals that come from the base policy or from routes other than `routes`. */
function pickRestrictionsOfRoutes(policy: EffectivePolicy, routes: readonly Route[]): EffectivePolicy {
  const pickRule = (rule: RuleRef | undefined) =>
    routes.some(({ scope }) => scope.host === rule?.host && scope.routeIndex === rule?.routeIndex) ? rule : undefined;
  return {
    ...policy,
    getBlockingRule: (crawler) => pickRule(policy.getBlockingRule(crawler)),
    blocksSpoofed: pickRule(policy.blocksSpoofed),
    blocksInconclusive: pickRule(policy.blocksInconclusive),
    verifiedOnly: pickRule(policy.verifiedOnly),
    privateCache: policy.privateCache ?? false,
    enforcesRobots: policy.enforcesRobots && routes.some(({ overrides }) => overrides.enforceRobots),
  };
}
