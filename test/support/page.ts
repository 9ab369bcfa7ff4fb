import { once } from "node:events";
import { readdir, readFile } from "node:fs/promises";
import http from "node:http";
import type { AddressInfo } from "node:net";
import { basename, join } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

const ROOT = fileURLToPath(new URL("../..", import.meta.url));

/** Scripts by the path that they are served at. A page starts with `/stdin.js`. */
export type Scripts = Map<string, Uint8Array | string>;

/** Bundles a page's script with the built package, as its user's bundler would. `eager` lists what loads up front. */
export async function bundled(source: string): Promise<Scripts & { eager: string[] }> {
  const { outputFiles, metafile } = await build({
    stdin: { contents: source, resolveDir: ROOT },
    absWorkingDir: ROOT,
    bundle: true,
    minify: true,
    splitting: true,
    format: "esm",
    platform: "browser",
    outdir: "out",
    write: false,
    metafile: true,
  });
  const eager = new Set(["out/stdin.js"]);
  for (const output of eager) {
    for (const { kind, path } of metafile.outputs[output].imports) if (kind === "import-statement") eager.add(path);
  }
  const scripts: Scripts = new Map(outputFiles.map(({ path, contents }) => [`/${basename(path)}`, contents]));
  return Object.assign(scripts, { eager: [...eager].map((path) => `/${basename(path)}`) });
}

/** A page's script as it is, beside a copy of the minified build. */
export async function unbundled(source: string): Promise<Scripts> {
  const folder = join(ROOT, "dist/standalone");
  const scripts: Scripts = new Map([["/stdin.js", source.replace('"toolroom"', '"/vendor/toolroom.min.js"')]]);
  for (const name of await readdir(folder)) scripts.set(`/vendor/${name}`, await readFile(join(folder, name)));
  return scripts;
}

/** Serves the scripts under a strict Content Security Policy. `/` is the page that runs them, and any other is blank. */
export async function serveSite(scripts: Scripts) {
  const server = http.createServer((request, response) => {
    const [path] = (request.url as string).split("?");
    const script = scripts.get(path);
    response.writeHead(200, {
      "content-type": script ? "text/javascript" : "text/html; charset=utf-8",
      "content-security-policy": "script-src 'self'",
    });
    response.end(script ?? `<!doctype html>${path === "/" ? '<script type="module" src="/stdin.js"></script>' : ""}`);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    async close(): Promise<void> {
      const closed = once(server.close(), "close");
      server.closeAllConnections();
      await closed;
    },
  };
}
