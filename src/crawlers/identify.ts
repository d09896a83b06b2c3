// Maps a User-Agent header to a crawler. It runs on every request, and its cost does not grow with the catalogue:
// 1. One regular expression skips the standard text of a browser's User-Agent. For most requests, that is all of it.
// 2. The rest is split into words (runs of letters and digits). Each word is reduced to an integer, its "word key",
//    without creating a string.
// 3. The word key selects the few catalogue names whose first word has the same key. Only those are compared as text.
// The result of steps 2 and 3 is cached, which saves a crawler's request about 2 µs over HTTP. Word keys are about 3 times
// faster than strings for a web view, whose User-Agent is seldom repeated.
import { memoizeByKey } from "../util/memoize.js";
import { ANY_OPERATOR, type Crawler, createUnlistedCrawler, getUserAgentNames, NO_USER_AGENT_ID } from "./crawler.js";
import { followsCompatible, hasContactDetails, isSenderName, namesDeviceOrApp } from "./token-context.js";
import { findUnlistedToken, UNLISTED_KEYWORDS } from "./unlisted-token.js";

/** Returns the crawler that a User-Agent header claims to be, or `undefined` for any other client. */
export type Identify = (userAgent: string | undefined) => Crawler | undefined;

/** One name under which a crawler appears in a User-Agent. */
interface UserAgentName {
  /** In lower case, without the trailing `*`. */
  readonly text: string;
  /** True if the name ended in `*`, so that `-` or `_` and more text may follow it. */
  readonly allowsSuffix: boolean;
  readonly crawler: Crawler;
}

const VERSION = String.raw`\d[\d._]*`;
const BROWSER_PLATFORMS = [
  `Windows NT ${VERSION}; Win64; x64`,
  `Macintosh; Intel Mac OS X ${VERSION}`,
  `(?:iPhone; CPU iPhone|iPad; CPU) OS ${VERSION} like Mac OS X`,
  `Linux; Android ${VERSION}(?:; K)?`,
  "X11; (?:Ubuntu; )?Linux x86_64",
  `X11; CrOS x86_64 ${VERSION}`,
  `Android ${VERSION}; Mobile`,
].join("|");
const BROWSER_PRODUCTS = "Chrome|Safari|Mobile Safari|Version|Gecko|Firefox|Edg|OPR|CriOS|SamsungBrowser";
/** Matches as much of a common browser's User-Agent as is present. A match always ends between two words. */
const BROWSER_PREFIX =
  String.raw`Mozilla/5\.0 (?:\((?:${BROWSER_PLATFORMS})(?:; rv:${VERSION})?` +
  String.raw`(?:\)(?: AppleWebKit/${VERSION} \(KHTML, like Gecko\))?(?: (?:(?:${BROWSER_PRODUCTS})/${VERSION}|Mobile/15E148))*)?(?![\w.-]))?`;

const BITS_PER_CHARACTER = 5;
/** A word key holds the word's last 6 characters. 30 bits fit V8's small integers, which a Map looks up fastest. */
const WORD_KEY_LENGTH = 6;
const WORD_KEY_MASK = (1 << (WORD_KEY_LENGTH * BITS_PER_CHARACTER)) - 1;
/** By ASCII code: 5 bits for a letter (the same in both cases) or a digit, and 0 for a character that ends a word. */
const CHARACTER_BITS = Uint8Array.from({ length: 128 }, (_, code) =>
  /[a-z\d]/i.test(String.fromCharCode(code)) ? code % 2 ** BITS_PER_CHARACTER : 0,
);
/** A word ends in a keyword if `(wordKey & mask) === key`. */
const KEYWORD_KEYS = UNLISTED_KEYWORDS.map((keyword) => ({
  key: getWordKey(keyword),
  mask: (1 << (Math.min(keyword.length, WORD_KEY_LENGTH) * BITS_PER_CHARACTER)) - 1,
}));
const VERSION_ONLY = /^(?:\/\S{1,20}(?: \w)?)?$/;

/**
 * Compiles an `Identify` function. Where a User-Agent has several names, the most specific wins:
 * 1. the first crawler with a known operator, as in "Scrapy/2.11 GPTBot/1.0";
 * 2. crawling software that anyone can run, such as Scrapy;
 * 3. a self-declared bot that is not in `crawlers`, as an `unlisted` crawler;
 * 4. an `automation` client, if `isAutomationEnabled` returns true.
 */
export function createIdentify(crawlers: Iterable<Crawler>, isAutomationEnabled = () => false): Identify {
  const requestCrawlers = [...crawlers].filter(({ robotsOnly }) => !robotsOnly);
  const names = requestCrawlers.flatMap(parseUserAgentNames);
  const getBrowserPrefixLength = compileBrowserPrefix(names);
  // The longest name is tried first. Of two equal names, a custom crawler's comes later in `crawlers`, and wins.
  const sortedNames = names.toReversed().sort((first, second) => second.text.length - first.text.length);
  const namesByWordKey = Map.groupBy(sortedNames, ({ text }) => getWordKey(text));
  const noUserAgent = requestCrawlers.find(({ id }) => id === NO_USER_AGENT_ID);

  const findCrawler = memoizeByKey((userAgent) => {
    const { length } = userAgent;
    let software: Crawler | undefined;
    let automation: Crawler | undefined;
    let hasKeyword = false;
    let hasContact: boolean | undefined;
    for (let start = getBrowserPrefixLength(userAgent), end = start; start < length; start = ++end) {
      let wordKey = 0;
      for (; end < length; end++) {
        const bits = getCharacterBits(userAgent.charCodeAt(end));
        if (bits === 0) break;
        wordKey = appendToWordKey(wordKey, bits);
      }
      if (wordKey === 0) continue;
      hasKeyword ||= endsInKeyword(wordKey);
      const candidates = namesByWordKey.get(wordKey);
      const name = candidates && findName(userAgent, start, candidates);
      if (!name) continue;

      const { crawler } = name;
      if (crawler.purpose === "automation") {
        // After the first word, a library's name needs a version: "(Java; client)" only names a language.
        if (!crawler.nameIsCommon || start === 0 || userAgent[start + name.text.length] === "/") automation ??= crawler;
        continue;
      }
      if (crawler.nameIsCommon && !isInBotPosition(userAgent, start, name)) {
        hasContact ??= hasContactDetails(userAgent);
        if (!hasContact) continue;
      }
      if (crawler.operator !== ANY_OPERATOR) return crawler;
      software ??= crawler;
    }
    if (software) return software;
    const token = hasKeyword ? findUnlistedToken(userAgent) : undefined;
    if (token) return createUnlistedCrawler(token);
    return automation && !isEmbeddedLibrary(userAgent, automation) ? automation : undefined;
  });

  return (userAgent) => {
    if (userAgent && getBrowserPrefixLength(userAgent) === userAgent.length) return undefined;
    // Access logs write "-" for a missing header.
    const crawler = !userAgent || userAgent === "-" ? noUserAgent : findCrawler(userAgent);
    return crawler?.purpose === "automation" && !isAutomationEnabled() ? undefined : crawler;
  };
}

/** Wraps `identify` so that it returns catalogue entries only. */
export function excludeUnlisted(identify: Identify): Identify {
  return (userAgent) => {
    const crawler = identify(userAgent);
    return crawler?.purpose === "unlisted" ? undefined : crawler;
  };
}

function parseUserAgentNames(crawler: Crawler): UserAgentName[] {
  return getUserAgentNames(crawler).map((name) => ({
    text: name.replace("*", "").toLowerCase(),
    allowsSuffix: name.endsWith("*"),
    crawler,
  }));
}

/** Returns a function that gives the number of leading characters that `BROWSER_PREFIX` matches. */
function compileBrowserPrefix(names: readonly UserAgentName[]): (userAgent: string) => number {
  // A custom crawler may be named after a word of the prefix, such as "Ubuntu". Nothing can be skipped then.
  const separateWords = (text: string) => ` ${text.toLowerCase().replace(/[^a-z\d]+/g, " ")} `;
  const prefixWords = separateWords(BROWSER_PREFIX);
  if (names.some(({ text }) => prefixWords.includes(separateWords(text)))) return () => 0;
  const browserPrefix = new RegExp(BROWSER_PREFIX, "y");
  return (userAgent) => {
    browserPrefix.lastIndex = 0;
    return browserPrefix.test(userAgent) ? browserPrefix.lastIndex : 0;
  };
}

function getCharacterBits(code: number): number {
  return code < CHARACTER_BITS.length ? (CHARACTER_BITS[code] as number) : 0;
}

function appendToWordKey(wordKey: number, bits: number): number {
  return ((wordKey << BITS_PER_CHARACTER) | bits) & WORD_KEY_MASK;
}

/** Returns the word key of the first word of `text`. */
function getWordKey(text: string): number {
  const [firstWord = ""] = text.split(/[^a-z\d]/i, 1);
  return [...firstWord].map((character) => getCharacterBits(character.charCodeAt(0))).reduce(appendToWordKey, 0);
}

function endsInKeyword(wordKey: number): boolean {
  for (const { key, mask } of KEYWORD_KEYS) if ((wordKey & mask) === key) return true;
  return false;
}

/** `-` and `_` join two words into one name, so "Amazonbot-clone" is not Amazonbot. */
function isJoiner(character: string): boolean {
  return character === "-" || character === "_";
}

/** Returns the first of `candidates` that occurs at `start` as a complete name, and as the sender's own. */
function findName(userAgent: string, start: number, candidates: readonly UserAgentName[]): UserAgentName | undefined {
  if (isJoiner(userAgent.charAt(start - 1))) return undefined;
  return candidates.find(({ text, allowsSuffix }) => {
    const end = start + text.length;
    if (end > userAgent.length) return false;
    const continuesName =
      end < userAgent.length &&
      (getCharacterBits(userAgent.charCodeAt(end)) !== 0 || (!allowsSuffix && isJoiner(userAgent.charAt(end))));
    return !continuesName && userAgent.slice(start, end).toLowerCase() === text && isSenderName(userAgent, start, end);
  });
}

/** Whether a `nameIsCommon` name follows "compatible;" or is the only product, as in "WhatsApp/2.23 A". An app would also name its platform. */
function isInBotPosition(userAgent: string, start: number, { text }: UserAgentName): boolean {
  return followsCompatible(userAgent, start) || (start === 0 && VERSION_ONLY.test(userAgent.slice(text.length)));
}

/** Whether the name of an HTTP library is only a component of a browser, an app or a device. */
function isEmbeddedLibrary(userAgent: string, { nameIsCommon }: Crawler): boolean {
  return nameIsCommon === true && (userAgent.startsWith("Mozilla/") || namesDeviceOrApp(userAgent));
}
