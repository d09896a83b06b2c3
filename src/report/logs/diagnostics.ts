// Classifies the lines that no format matches, and has the advice for each problem that the log's owner can fix.

/** Shown only for a file in which no line has a User-Agent, because some clients send none. */
const USER_AGENT_ADVICE = {
  traefik:
    "Traefik drops headers from its log by default. Start it with --accesslog.fields.headers.names.User-Agent=keep.",
  cloudflare: "Add ClientRequestUserAgent to the fields of the Cloudflare Logpush job.",
  googleCloud: "Export the Google Cloud entries with their httpRequest.userAgent.",
  caddy: "Remove request>headers>User-Agent from the filter on Caddy's log.",
  pino: "Make the logger's req serializer keep headers[\"user-agent\"]. Fastify's omits it by default.",
  nginx: 'Add "http_user_agent":"$http_user_agent" to the log_format.',
  w3c: "Add cs(User-Agent) to the logged fields.",
  common: "It is in the common log format. Configure the server to write the combined format.",
  gateText: "These are the gate's text messages. Log visits as JSON lines, with pino or onVisit (see docs/logging.md).",
  heroku: "Heroku's router does not log it. Log requests in the app, with pino-http or morgan's combined format.",
};

const FORMAT_ADVICE = {
  twoAddresses:
    "Some lines start with two addresses, and either could be the client's, so neither was verified. " +
    "If the first is X-Forwarded-For, pass --forwarded-first.",
  noTime: "Some requests have no valid timestamp. Log it in ISO 8601 with a zone, or as Unix time.",
  longMessage: "journalctl omitted messages over 4,096 bytes. Run it again with --all.",
  caddyConsole: "Caddy's console format is not supported. Put `format json` in its log directive.",
  pinoPretty: "The output of pino-pretty is not supported. Use the JSON lines that are its input.",
};

export type DiagnosticCode = keyof typeof USER_AGENT_ADVICE | keyof typeof FORMAT_ADVICE;

const HTTP_METHOD = "(?:GET|HEAD|POST|PUT|PATCH|DELETE|OPTIONS)";
const IPV4_ADDRESS = String.raw`\d{1,3}(?:\.\d{1,3}){3}`;

/** The first pattern that matches classifies the line. */
const LINE_PATTERNS: [DiagnosticCode | "message" | "unreadable", RegExp][] = [
  ["heroku", /^at=\w+ (?:code=\w+ desc="[^"]*" )?method=\w+ path=/],
  ["common", /^[^["]+ \[\d\d\/\w{3}\/[\d:]+ [+-]\d{4}\] "[^"]*" \d{3} (?:\d+|-)$/],
  ["caddyConsole", /^[\d/]+ [\d:.]+\t\w+\thttp\.log\.access/],
  ["pinoPretty", /^(?:\[[\d:.]+\] )?[A-Z]+ \([^)]*\): (?:request completed|incoming request)/],
  // nginx's error log and the gate's text messages quote a request that has its own access line.
  ["message", /^\[[a-z]+\] \d+#\d+: /],
  ["gateText", /^\S+ (?:\(\S+\) )?(?:verified|spoofed|unverifiable|unknown) (?:would )?\w+: /],
  // The start of an access line, a timestamp in the Common Log Format, a User-Agent, or binary data.
  ["unreadable", new RegExp(String.raw`^${IPV4_ADDRESS}|\d/[A-Z][a-z]{2}/\d{4}:\d|Mozilla/\d|[\0\ufffd]`)],
  // A method and a target, with a status or an address.
  [
    "unreadable",
    new RegExp(String.raw`^(?=.*?\b${HTTP_METHOD}(?:"|\W{1,3}(?:/|https?:))).*?\b(?:[1-5]\d\d|${IPV4_ADDRESS})\b`),
  ],
  // A path and a status, with an address or a bot's product token.
  [
    "unreadable",
    new RegExp(String.raw`^(?=.*?[\s",;|]/)(?=.*?\b[1-5]\d\d\b(?![.\d])).*?(?:\b${IPV4_ADDRESS}\b|[Bb]ot/\d)`),
  ],
];

/** Distinguishes a request in an unsupported or damaged line from a program's other output. */
export function classifyUnparsedLine(line: string): DiagnosticCode | "message" | "unreadable" {
  return LINE_PATTERNS.find(([, pattern]) => pattern.test(line))?.[0] ?? "message";
}

export function getUserAgentAdvice(codes: ReadonlySet<string>): string[] {
  return Object.entries(USER_AGENT_ADVICE).flatMap(([code, advice]) => (codes.has(code) ? advice : []));
}

export function getFormatAdvice(codes: ReadonlySet<string>): string[] {
  return Object.entries(FORMAT_ADVICE).flatMap(([code, advice]) => (codes.has(code) ? advice : []));
}
