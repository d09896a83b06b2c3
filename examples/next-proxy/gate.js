import { crawlgate } from "crawlgate/next";
import options from "./crawlgate.config.mjs";

// Next.js loads this module once per bundle.
globalThis.gate ??= crawlgate(options);
export const { gate } = globalThis;
