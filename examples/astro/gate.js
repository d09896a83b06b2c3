import { crawlgate } from "crawlgate";
import options from "./crawlgate.config.mjs";

// The server and the pages each load this module.
globalThis.gate ??= crawlgate(options);
export const { gate } = globalThis;
