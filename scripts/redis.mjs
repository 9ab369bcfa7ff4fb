/** @type {import("./programs.mjs").Program} */
export const REDIS = {
  name: "redis-server",
  variable: "REDIS_SERVER_PATH",
  commands: ["redis-server", "valkey-server"],
  places: () => ["/opt/homebrew/bin/redis-server", "/usr/local/bin/redis-server"],
  debianPackage: "redis-server",
};
