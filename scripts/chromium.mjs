import { homedir } from "node:os";
import { join } from "node:path";
import { binOf, run } from "./run.mjs";

const DISABLED_FEATURES = [
  // Even a headless window loads its address bar's pop-ups as pages, which takes a second of CPU for each context.
  "WebUIOmniboxAimPopup,WebUIOmniboxPopup",
  // Playwright turns off the rest too, but only the last flag counts. These use the network unasked,
  "AimEnabled,LensOverlay,MediaRouter,NetworkTimeServiceQuerying,OptimizationHints,PreconnectToSearch",
  // and these get in the way of driving a page.
  "AvoidCorsURLLoaderRestartOnRedirect,AvoidUnnecessaryBeforeUnloadCheckSync,DestroyProfileOnBrowserClose",
  "HttpsFirstBalancedModeAutoEnable,HttpsUpgrades,PaintHolding,ThirdPartyStoragePartitioning",
];

/** No traffic or work that a browser makes on its own account. */
export const CHROMIUM_FLAGS = [
  "--disable-gpu",
  "--disable-quic",
  "--no-first-run",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
  `--disable-features=${DISABLED_FEATURES.join()}`,
];

function places() {
  if (process.platform === "darwin") {
    return ["/Applications", join(homedir(), "Applications")].flatMap((folder) =>
      ["Chromium", "Google Chrome", "Microsoft Edge"].map((name) => join(folder, `${name}.app/Contents/MacOS`, name)),
    );
  }
  if (process.platform === "win32") {
    const folders = ["LOCALAPPDATA", "PROGRAMFILES", "PROGRAMFILES(X86)"].flatMap((name) => process.env[name] ?? []);
    return [
      "Chromium/Application/chrome.exe",
      "Google/Chrome/Application/chrome.exe",
      "Microsoft/Edge/Application/msedge.exe",
    ].flatMap((path) => folders.map((folder) => join(folder, path)));
  }
  return ["/usr/bin/chromium", "/opt/google/chrome/chrome", "/snap/bin/chromium"];
}

/** @type {import("./programs.mjs").Program} */
export const CHROMIUM = {
  name: "Chromium",
  variable: "CHROMIUM_PATH",
  commands: ["chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome"],
  places,
  ownCopy: async () => (await import("playwright")).chromium.executablePath(),
  debianPackage: "chromium",
  install() {
    // Only root can add the system libraries, which a bare container lacks.
    const libraries = process.platform === "linux" && process.getuid() === 0 ? ["--with-deps"] : [];
    run("Installing Chromium", process.execPath, [
      binOf("playwright"),
      "install",
      ...libraries,
      "--no-shell",
      "chromium",
    ]);
  },
};
