import { createServer } from "node:http";
import { fileURLToPath } from "node:url";
import { listen } from "../contestants/listen.js";
import type { Stage } from "./stage.js";

// None of the traffic that a browser makes on its own account.
const FLAGS = [
  "--disable-gpu",
  "--disable-quic",
  "--no-first-run",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
];

/** Bundles toolroom's host as a user's bundler would, and runs it in a page of a headless Chromium. */
export async function hostInPage(stage: Stage, url: string): Promise<void> {
  const [{ build }, { chromium }] = await Promise.all([import("esbuild"), import("playwright")]);
  const contents = `import { connect } from "toolroom";
    import { shop } from "./shop.js";
    globalThis.hosted = connect(${JSON.stringify(url)}).then((room) => room.host(shop)).then(() => true);`;
  const { outputFiles } = await build({
    stdin: { contents, resolveDir: fileURLToPath(new URL("../contestants", import.meta.url)) },
    bundle: true,
    minify: true,
    format: "esm",
    platform: "browser",
    write: false,
  });
  const site = createServer((request, response) => {
    const script = request.url === "/page.js";
    response.writeHead(200, { "content-type": script ? "text/javascript" : "text/html", connection: "close" });
    response.end(script ? outputFiles[0]?.contents : '<!doctype html><script type="module" src="/page.js"></script>');
  });
  const address = await listen(site);
  stage.defer(async () => site.close());
  const browser = await chromium.launch({ executablePath: await stage.settings.programs.chromium(), args: FLAGS });
  stage.defer(() => browser.close());
  const page = await browser.newPage();
  await page.goto(`http://${address}/`);
  if (!(await page.evaluate("globalThis.hosted"))) throw new Error("The page's script did not run.");
}
