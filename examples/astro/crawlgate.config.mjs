export default {
  robots: { file: "public/robots.txt" },
  crawlers: { gptbot: "block" },
  robotsTag: { amazonbot: "noarchive" },
  routes: [
    { path: "/article", privateCache: true },
    { path: "/members", verifiedOnly: true },
  ],
  trustProxy: "loopback",
  logger: console,
};
