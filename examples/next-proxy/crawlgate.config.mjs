import { join } from "node:path";

export default {
  // Next.js traces a path in this form, and deploys the file with the proxy.
  robots: { file: join(process.cwd(), "public/robots.txt") },
  crawlers: { gptbot: "block" },
  robotsTag: { amazonbot: "noarchive" },
  routes: [
    { path: "/article", privateCache: true },
    { path: "/members", verifiedOnly: true },
  ],
  trustProxy: "loopback",
  logger: console,
};
