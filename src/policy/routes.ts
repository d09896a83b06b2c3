// Compiles a `routes` option, and finds the routes that match one normalized path.
import { matchesPattern, type Pattern, parsePattern } from "../util/patterns/pattern.js";
import { PatternIndex } from "../util/patterns/pattern-index.js";
import type { RuleScope } from "../util/rule-ref.js";
import { IMAGE_OPTIMIZER_KEYWORDS } from "./aliases.js";
import type { RuleOverrides } from "./policy.js";
import {
  addTrailingSlash,
  createPathPattern,
  createSegmentMatcher,
  getExtensionlessShape,
  getRouteLength,
  isFileTypeRoute,
  isLiteralPage,
  normalizeQuery,
  parseRouteShape,
  type RouteShape,
} from "./route-paths.js";

/** One validated entry of a `routes` option. */
export interface RouteSettings extends RuleOverrides {
  readonly path: string | readonly string[];
}

/** One path of a `routes` entry, compiled. */
export interface Route {
  /** As written in the options. */
  readonly path: string;
  readonly shape: RouteShape;
  readonly pattern: Pattern;
  /** For a path with `:name` segments, the exact test that must pass after `pattern` has matched. */
  readonly matchesSegments: ((path: string) => boolean) | undefined;
  readonly queryPattern: Pattern | undefined;
  readonly overrides: RuleOverrides;
  /** The position of the entry in the options, for the `RuleRef`s of its rules. */
  readonly scope: RuleScope;
  /** The result of `getRouteLength`. */
  readonly length: number;
  /** The position among all routes of the site. A host's routes come after the top level's. */
  readonly order: number;
  /** The results of `isLiteralPage` and `isFileTypeRoute`. */
  readonly isLiteral: boolean;
  readonly isFileType: boolean;
  /** Set on an implicit route. The route `/a.html` implies one for `/a`, which has the same `order` and `length`. */
  readonly implicit: { readonly pageLength: number; readonly hasWildcardName: boolean } | undefined;
}

/** One `routes` option, compiled. Every host shares the top level's table. */
export interface RouteTable {
  /** Without the implicit routes, which only `index` has. */
  readonly routes: readonly Route[];
  readonly index: PatternIndex<Route>;
  readonly prefilter: PathPrefilter;
  /** Considers only the routes with a setting that affects non-crawlers. */
  readonly nonCrawlerPrefilter: PathPrefilter;
}

/** Tests a raw request path. If the result is false, no route matches any variant or alias of the path. */
type PathPrefilter = Pick<RegExp, "test">;

/** With more keywords, the regular expression is slower than a lookup in the index. */
const MAX_PREFILTER_KEYWORDS = 64;
/** Keywords are truncated, so that `/course-1` and `/course-2` share one. */
const MAX_KEYWORD_LENGTH = 6;
/** Matches anything that decoding or conversion to lower case could turn into an ASCII character. */
const ENCODED_ASCII = "%[0-7]|%e2%84|%c4%b0|[^!-~]";

export function compileRoutes(
  entries: readonly RouteSettings[],
  host: string | undefined,
  firstOrder: number,
): RouteTable {
  const routes: Route[] = [];
  for (const [routeIndex, overrides] of entries.entries()) {
    const routePaths = [overrides.path].flat();
    const scope = { host, routeIndex, routePaths };
    for (const path of routePaths) routes.push(createRoute(path, overrides, scope, firstOrder + routes.length));
  }
  const indexedRoutes = routes.concat(routes.flatMap((route) => createImplicitRoute(route) ?? []));
  const nonCrawlerRoutes = indexedRoutes.filter(
    ({ overrides }) => (overrides.robotsTag ?? overrides.verifiedOnly ?? overrides.privateCache) !== undefined,
  );
  return {
    routes,
    index: new PatternIndex(indexedRoutes),
    prefilter: createPrefilter(indexedRoutes),
    nonCrawlerPrefilter: createPrefilter(nonCrawlerRoutes),
  };
}

function createRoute(path: string, overrides: RuleOverrides, scope: RuleScope, order: number): Route {
  const shape = parseRouteShape(path);
  return {
    path,
    shape,
    pattern: createPathPattern(shape),
    matchesSegments: createSegmentMatcher(shape),
    queryPattern: shape.query === undefined ? undefined : parsePattern(shape.query, normalizeQuery),
    overrides,
    scope,
    length: getRouteLength(path),
    order,
    isLiteral: isLiteralPage(shape),
    isFileType: isFileTypeRoute(shape),
    implicit: undefined,
  };
}

function createImplicitRoute(route: Route): Route | undefined {
  const pageShape = getExtensionlessShape(route.shape);
  if (!pageShape) return undefined;
  return {
    ...route,
    pattern: createPathPattern(pageShape),
    matchesSegments: createSegmentMatcher(pageShape),
    isFileType: false,
    implicit: { pageLength: getRouteLength(pageShape.stem), hasWildcardName: pageShape.hasWildcardName },
  };
}

/** Variants and aliases only remove parts of a path, so a path that a route matches contains each word of that route. */
function createPrefilter(routes: readonly Route[]): PathPrefilter {
  const keywords = new Set<string>();
  for (const { pattern } of routes) {
    const words = [pattern.prefix, ...pattern.pieces].join("/").match(/[\w-]+/g);
    if (!words) return { test: () => true };
    keywords.add(
      words.reduce((longest, word) => (word.length > longest.length ? word : longest)).slice(0, MAX_KEYWORD_LENGTH),
    );
    if (keywords.size > MAX_PREFILTER_KEYWORDS) return { test: () => true };
  }
  if (keywords.size === 0) return { test: () => false };
  // An image optimizer's source is in the query, which the prefilter does not see.
  return new RegExp([...keywords, ENCODED_ASCII, ...IMAGE_OPTIMIZER_KEYWORDS].join("|"), "i");
}

/** Returns the routes that match `path`, which must be normalized, and the raw `query`, in no particular order. */
export function findMatchingRoutes(tables: readonly RouteTable[], path: string, query: string): Route[] {
  const candidates: Route[] = [];
  const pathWithSlash = addTrailingSlash(path);
  for (const { index } of tables) index.findMatches(pathWithSlash, candidates);
  let normalizedQuery: string | undefined;
  return candidates.filter(({ matchesSegments, queryPattern }) => {
    if (matchesSegments && !matchesSegments(pathWithSlash)) return false;
    if (!queryPattern) return true;
    normalizedQuery ??= normalizeQuery(query);
    return matchesPattern(queryPattern, normalizedQuery);
  });
}

/** Sorts by ascending precedence: the longest path wins, and of two equally long paths the later one. */
export function compareRoutes(a: Pick<Route, "length" | "order">, b: Pick<Route, "length" | "order">): number {
  return a.length - b.length || a.order - b.order;
}
