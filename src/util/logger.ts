import { Console } from "node:console";

interface LogMethods {
  info(message: string, ...rest: unknown[]): unknown;
  log(message: string, ...rest: unknown[]): unknown;
  warn(message: string, ...rest: unknown[]): unknown;
}

/** pino, winston, Nest's logger, `console`, or any other object with `warn` and either `info` or `log`. */
export type Logger = Pick<LogMethods, "info" | "warn"> | Pick<LogMethods, "log" | "warn">;

export type WriteLine = (message: string, fields: object) => unknown;

const FORMAT_SPECIFIER = /%[sdifjoOc%]/;

/** Returns a function that calls `logger` with the argument order that keeps `message` intact, and `fields` if it can. */
export function createLineWriter(logger: Logger, level: "info" | "warn"): WriteLine {
  const hasInfo = "info" in logger;
  const methodName = level === "info" && !hasInfo ? "log" : level;
  const callLogger = (...args: unknown[]) => Reflect.apply(Reflect.get(logger, methodName), logger, args);
  // The console and Nest would print `fields` over many lines.
  if (logger instanceof Console || !hasInfo) return (message) => callLogger(message);
  // pino and bunyan take `fields` as the first argument.
  if ("bindings" in logger || "fields" in logger) return (message, fields) => callLogger(fields, message);
  // winston reads a path such as /caf%c3%a9 as a format string, and then drops a second argument.
  if ("transports" in logger) return (message, fields) => callLogger({ message, ...fields });
  // Other loggers may do the same, but none treats its only argument as a format string.
  return (message, fields) => (FORMAT_SPECIFIER.test(message) ? callLogger(message) : callLogger(message, fields));
}

/**
 * Returns a function that writes the first line of each event-loop iteration at once, and the others together when
 * the iteration ends or the process exits. A console makes a system call per write, a fifth of a logged request's cost.
 */
export function createLineBatcher(writeText: (text: string) => void): (line: string) => void {
  /** Undefined until an iteration's first line. */
  let pendingLines: string[] | undefined;
  const flushLines = () => {
    const lines = pendingLines;
    pendingLines = undefined;
    if (!lines?.length) return;
    process.off("exit", flushLines);
    writeText(lines.join("\n"));
  };
  return (line) => {
    if (!pendingLines) {
      pendingLines = [];
      setImmediate(flushLines);
      writeText(line);
    } else if (pendingLines.push(line) === 1) process.on("exit", flushLines);
  };
}
