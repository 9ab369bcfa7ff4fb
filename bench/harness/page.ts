import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { listen } from "../contestants/listen.js";
import type { Stage } from "./stage.js";

const LOAD_TIMEOUT = 60_000;

/** Bundles toolroom's host as a user's bundler would, and runs it in a page of a headless Chromium. */
export async function hostInPage(stage: Stage, url: string): Promise<void> {
  const [{ build }, { chromium }] = await Promise.all([import("esbuild"), import("playwright")]);
  const contents = `import { connect } from "toolroom";
    import { shop } from "./shop.js";
    connect(${JSON.stringify(url)}).then((room) => room.host(shop)).then(() => "", String)
      .then((body) => fetch("/outcome", { method: "POST", body }));`;
  const { outputFiles } = await build({
    stdin: { contents, resolveDir: fileURLToPath(new URL("../contestants", import.meta.url)) },
    bundle: true,
    minify: true,
    format: "esm",
    platform: "browser",
    // The checkout's `paths` would lead to the Node sources, past the package's exports.
    tsconfigRaw: {},
    write: false,
  });
  const site = createServer(async (request, response) => {
    if (request.url === "/outcome") site.emit("outcome", await text(request));
    const script = request.url === "/page.js";
    response.writeHead(200, { "content-type": script ? "text/javascript" : "text/html", connection: "close" });
    response.end(script ? outputFiles[0]?.contents : '<!doctype html><script type="module" src="/page.js"></script>');
  });
  const address = await listen(site);
  stage.defer(async () => site.close());
  const browser = await chromium.launch(await stage.settings.programs.chromium());
  stage.defer(() => browser.close());
  // Not `newPage`: Playwright would watch the page's network, and be sent a copy of every WebSocket message.
  const opened = (await browser.newBrowserCDPSession()).send("Target.createTarget", { url: `http://${address}/` });
  const [[failure]] = await Promise.all([once(site, "outcome", { signal: AbortSignal.timeout(LOAD_TIMEOUT) }), opened]);
  if (failure) throw new Error(`The page could not host: ${failure}`);
}
