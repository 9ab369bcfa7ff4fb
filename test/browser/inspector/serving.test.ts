import { once } from "node:events";
import http from "node:http";
import { expect, onTestFinished, test } from "vitest";
import { startServer } from "../../support/server.js";
import { httpOf } from "./stage.js";

async function startApp(options) {
  const app = http.createServer((_, response) => response.end("the app"));
  await once(app.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    app.close().closeAllConnections();
  });
  await startServer({ server: app, ...options });
  return (path) => fetch(`http://127.0.0.1:${app.address().port}${path}`).then((response) => response.text());
}

test("the page comes with a policy that allows nothing inline and nothing from elsewhere", async () => {
  const { server } = await startServer();
  const { host } = new URL(server.url);
  const response = await fetch(`http://${host}/?room=demo`);
  expect(response.headers.get("content-type")).toBe("text/html; charset=utf-8");
  expect(response.headers.get("x-content-type-options")).toBe("nosniff");
  const policy = response.headers.get("content-security-policy");
  expect(policy).not.toMatch(/unsafe|\*/);
  expect(policy.split("; ")).toEqual(
    expect.arrayContaining([
      "default-src 'none'",
      "script-src 'self'",
      "frame-ancestors 'none'",
      `connect-src 'self' ws://${host} wss://${host}`,
    ]),
  );
  const links = [...(await response.text()).matchAll(/(?:src|href)="(.+?)"/g)].map(([, link]) => link);
  const statuses = await Promise.all(
    links.map(async (link) => (await fetch(`http://${host}/${link}`, { method: "HEAD" })).status),
  );
  expect(statuses).toEqual([200, 200, 200]);
});

test("a file that the browser has is not sent again, and only reading is allowed", async () => {
  const { server } = await startServer();
  const url = `${httpOf(server.url)}/inspector.js`;
  const etag = (await fetch(url, { method: "HEAD" })).headers.get("etag");
  expect((await fetch(url, { headers: { "if-none-match": etag } })).status).toBe(304);
  expect((await fetch(url, { method: "POST" })).status).toBe(405);
});

test("an odd Host is kept out of the policy, and a server without a key refuses it", async () => {
  const get = async ({ server }) => {
    const [response] = await once(http.get(httpOf(server.url), { headers: { host: "a; script-src *" } }), "response");
    return response.resume();
  };
  expect((await get(await startServer())).headers["content-security-policy"]).toMatch(/; connect-src 'self'$/);
  expect((await get(await startServer({ secret: undefined }))).statusCode).toBe(403);
});

test("under a path, the address without its slash leads to the page", async () => {
  const { server } = await startServer({ path: "/a/tools" });
  const response = await fetch(`${httpOf(server.url)}?room=demo`);
  expect(response.url).toBe(`${httpOf(server.url)}/?room=demo`);
  expect(await response.text()).toContain("inspector.js");
});

test("inspector: false serves none of it", async () => {
  const { server } = await startServer({ inspector: false });
  for (const path of ["/", "/inspector.js"]) expect((await fetch(httpOf(server.url) + path)).status).toBe(404);
});

test("on the user's own server, / stays the app's", async () => {
  const plain = await startApp({});
  for (const path of ["/", "/inspector", "/inspector.js"]) expect(await plain(path)).toBe("the app");
  const prefixed = await startApp({ path: "/tools" });
  expect([await prefixed("/"), await prefixed("/tools")]).toEqual(["the app", "the app"]);
  expect(await prefixed("/tools/")).toContain("inspector.js");
  const asked = await startApp({ inspector: true });
  expect(await asked("/")).toBe("the app");
  expect(await asked("/inspector?room=demo")).toContain("inspector.js");
});
