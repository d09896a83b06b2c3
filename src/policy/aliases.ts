// Aliases are the other URLs at which servers and frameworks serve a page or file. To support a framework, add a row.
import { isInternalHostName, normalizeHostName } from "../http/hosts.js";
import { parseTarget, type RequestTarget } from "../http/target.js";

/** A URL at which a framework serves a page's data. Removing `infix` and `suffix` from it leaves the page's path. */
interface DataAlias {
  readonly suffix: RegExp;
  /** Comes after the app's base path, if it has one, and before the page's path. */
  readonly infix?: RegExp;
}

/** The first row that matches is used. Each suffix must also match `POSSIBLE_ALIAS`. */
const DATA_ALIASES: readonly DataAlias[] = [
  // Next.js pages router: /_next/data/<build>/a.json
  { suffix: /\.json$/, infix: /\/_next\/data\/[^/]+(?=\/)/ },
  // Next.js app router: /a.rsc, /a.prefetch.rsc, /a.segments/<name>.segment.rsc
  { suffix: /(?:\.segments\/(?!.*?\.segments\/).*\.segment|\.prefetch)?\.rsc$/ },
  // Gatsby: /page-data/a/page-data.json
  { suffix: /\/page-data\.json$/, infix: /\/page-data(?=\/)/ },
  // React Router: /a.data, /a/_.data, /a/_root.data
  { suffix: /(?:\/_root|\/_)?\.data$/ },
  // SvelteKit: /a/__data.json, /a.html__data.json
  { suffix: /(?:\/|(?<=\.html))__data\.json$/ },
  // Nuxt: /a/_payload.json
  { suffix: /\/_payload\.json$/ },
];

/** An endpoint that serves a resized copy of another URL. The part of the path before `endpoint` is a base path. */
interface ImageOptimizer {
  /** Must contain one of `IMAGE_OPTIMIZER_KEYWORDS`. */
  readonly endpoint: RegExp;
  /** The query parameter that has the source URL. Without it, the source is the rest of the path. */
  readonly parameter?: string;
}

const IMAGE_OPTIMIZERS: readonly ImageOptimizer[] = [
  // Next.js tests only the start of the path, so the pattern is not anchored.
  { endpoint: /\/_next\/image/, parameter: "url" },
  { endpoint: /\/_vercel\/image/, parameter: "url" },
  { endpoint: /\/\.netlify\/images/, parameter: "url" },
  // Astro
  { endpoint: /\/_image(?:\/|$)/, parameter: "href" },
  // Nuxt Image: /_ipx/<modifiers>/<source>
  { endpoint: /\/_ipx\/[^/]*\// },
];

/** One of these is in every spelling of an optimizer's path, unless a character is percent-encoded. */
export const IMAGE_OPTIMIZER_KEYWORDS = ["_next", "_vercel", "netlify", "_image", "_ipx"];
/** Matches a normalized path that has any optimizer's endpoint. */
export const IMAGE_OPTIMIZER_PATH = new RegExp(IMAGE_OPTIMIZERS.map(({ endpoint }) => endpoint.source).join("|"));

const HTML_EXTENSION = "[sx]?html?";
const COMPRESSION_EXTENSION = "gz|br|zstd?|zz|deflate";
const SCRIPT_EXTENSION = "php|jsp";

/** Static file servers serve `/a.html` at `/a`, and `/a/index.html` at `/a/` and `/a/index`. */
export const HTML_FILE_SUFFIX = new RegExp(`(?:/index)?\\.${HTML_EXTENSION}$|/index$`, "i");
/** A precompressed copy, such as `/a.html.gz`, can also be requested by its own name. */
const COMPRESSED_FILE_SUFFIX = new RegExp(`\\.(?:${COMPRESSION_EXTENSION})$`);
const SCRIPT_FILE_SUFFIX = new RegExp(`(?:/index)?\\.(?:${SCRIPT_EXTENSION})$`);
const POSSIBLE_ALIAS = new RegExp(
  `(?:\\.(?:${HTML_EXTENSION}|${COMPRESSION_EXTENSION}|${SCRIPT_EXTENSION}|json|data|rsc)/?|/index)$`,
);

/** The paths that are passed through in resolving an alias to its page. */
export interface Alias {
  /** The requested path, if it is a data URL such as `/a/__data.json`. */
  readonly dataPath: string | undefined;
  /** The names of the page's file, such as `/a.html.gz` and `/a.html`. */
  readonly filePaths: readonly string[];
  readonly pagePath: string;
}

/** Returns `undefined` if `path`, which must be in lower case, is not an alias. */
export function parseAlias(path: string, isForwardAuth: boolean): Alias | undefined {
  if (!POSSIBLE_ALIAS.test(path)) return undefined;
  const requestedPath = path.endsWith("/") ? path.slice(0, -1) : path;
  const row = DATA_ALIASES.find(
    ({ suffix, infix }) => suffix.test(requestedPath) && infix?.test(requestedPath) !== false,
  );
  const filePath = row ? requestedPath.replace(row.infix ?? "", "").replace(row.suffix, "") : requestedPath;
  const uncompressedPath = row ? filePath : filePath.replace(COMPRESSED_FILE_SUFFIX, "");
  const isScript = isForwardAuth && SCRIPT_FILE_SUFFIX.test(uncompressedPath);
  const pagePath = uncompressedPath.replace(isScript ? SCRIPT_FILE_SUFFIX : HTML_FILE_SUFFIX, "");
  if (pagePath === requestedPath) return undefined;
  const filePaths = filePath === pagePath ? [] : [filePath];
  if (uncompressedPath !== filePath) filePaths.push(uncompressedPath);
  return { dataPath: row && requestedPath, filePaths, pagePath };
}

/** Yields each target that an image optimizer at `path`, which must be in lower case, could fetch for this request. */
export function* findImageSources(path: string, query: string, hostName: string | undefined): Generator<RequestTarget> {
  for (const { endpoint, parameter } of IMAGE_OPTIMIZERS) {
    const match = endpoint.exec(path);
    if (!match) continue;
    const basePath = path.slice(0, match.index);
    const urls = parameter
      ? new URLSearchParams(query).getAll(parameter)
      : [path.slice(match.index + match[0].length).replace(/^(?!https?:\/)/, "/")];
    for (const source of urls.values().flatMap((url) => parseSourceUrl(url, hostName))) {
      yield source;
      // Next.js expects the base path in the source URL, and Nuxt expects it to be left out.
      if (!source.path.toLowerCase().startsWith(`${basePath}/`)) yield { ...source, path: basePath + source.path };
    }
  }
}

function parseSourceUrl(url: string, hostName: string | undefined): RequestTarget[] {
  // `http:/a/b` is a relative URL on an HTTP site and an absolute URL on an HTTPS site.
  const resolvedUrls = ["http://host", "https://host"].flatMap((origin) => URL.parse(url, origin) ?? []);
  const targets = resolvedUrls
    .filter(({ hostname }) => mayBeSameHost(hostname, hostName))
    .map(({ pathname, search }) => pathname + search);
  return [...new Set(url.startsWith("/") ? [url, ...targets] : targets)].map((target) => parseTarget(target));
}

/**
 * Routes do not apply to another host's images. If that host is another name of this site, the optimizer downloads the
 * image over HTTP, and the gate refuses that request on a `verifiedOnly` route.
 */
function mayBeSameHost(sourceName: string, requestName = ""): boolean {
  return (
    [sourceName, requestName].some(isInternalHostName) ||
    normalizeHostName(sourceName) === normalizeHostName(requestName)
  );
}
