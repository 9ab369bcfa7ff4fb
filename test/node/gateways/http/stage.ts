import { once } from "node:events";
import http from "node:http";
import { toolkit } from "toolroom";
import { onTestFinished } from "vitest";
import { startServer } from "../../../support/server.js";

/** A server, a host of `tools` as the toolkit `k`, and ways to reach it over HTTP with a token that may call anything. */
export async function stage(tools, options = {}) {
  const place = await startServer(options);
  const host = await place.join({ name: "host", host: ["*"] });
  const hosted = await host.host(toolkit({ name: "k", tools }));
  const base = place.server.roomUrl("demo").replace(/^ws/, "http");
  const authorization = `Bearer ${await place.token({ name: "web", call: ["*"] })}`;
  const get = (path, headers = {}) => fetch(`${base}/${path}`, { headers: { authorization, ...headers } });
  const post = (name, body?, headers = {}, more = {}) =>
    fetch(`${base}/tools/k.${name}`, {
      method: "POST",
      body,
      headers: { authorization, ...headers },
      duplex: "half",
      ...more,
    });
  /** A request whose body the test writes, and whose response it reads or not. */
  const open = (name, headers = {}) => {
    const request = http.request(`${base}/tools/k.${name}`, {
      method: "POST",
      headers: { authorization, ...headers },
      agent: false,
    });
    onTestFinished(() => void request.destroy());
    const response = once(request, "response").then(([message]) => message.on("error", () => {}));
    response.catch(() => {});
    return { request: request.on("error", () => {}), response };
  };
  return { ...place, host, hosted, base, authorization, get, post, open };
}

export const JSON_BODY = { "content-type": "application/json" };

/** Each event of a response as `[name, data]`. */
export async function eventsOf(response) {
  const blocks = (await response.text()).split("\n\n").filter((block) => block && !block.startsWith(":"));
  return blocks.map((block) => [
    /^event: (.*)/.exec(block)?.[1] ?? "message",
    JSON.parse(/^data: (.*)/ms.exec(block)[1]),
  ]);
}

/** The status and the code of a failure. */
export async function verdict(pending) {
  const response = await pending;
  return [response.status, (await response.json()).error.code];
}
