export const routes = [
  { path: "/", privateCache: true },
  { path: "/_next/static", privateCache: false },
];
