import { type Browser, chromium } from "playwright";
import { CHROMIUM, CHROMIUM_FLAGS } from "../../scripts/chromium.mjs";
import { requireProgram } from "../../scripts/programs.mjs";

/** Starts Chromium with an empty profile, and without those of Playwright's flags that are named. The test closes it. */
export async function launchChromium(extraArgs: string[] = [], ignoreDefaultArgs: string[] = []): Promise<Browser> {
  const executablePath = await requireProgram(CHROMIUM);
  return chromium.launch({ executablePath, args: [...CHROMIUM_FLAGS, ...extraArgs], ignoreDefaultArgs });
}
