import { type Browser, chromium } from "playwright";
import { CHROMIUM } from "../../scripts/chromium.mjs";
import { requireProgram } from "../../scripts/programs.mjs";

// Headless, and with none of the traffic that a browser makes on its own account.
const FLAGS = [
  "--disable-gpu",
  "--disable-quic",
  "--no-first-run",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
];

/** Starts Chromium with an empty profile, and without those of Playwright's flags that are named. The test closes it. */
export async function launchChromium(extraArgs: string[] = [], ignoreDefaultArgs: string[] = []): Promise<Browser> {
  const executablePath = await requireProgram(CHROMIUM);
  return chromium.launch({ executablePath, args: [...FLAGS, ...extraArgs], ignoreDefaultArgs });
}
