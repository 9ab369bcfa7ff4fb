import { toolkit } from "toolroom";
import { codeToolkit } from "toolroom/toolkits";
import { onTestFinished } from "vitest";
import { openRoom } from "../../../support/room.js";

/** A room in which `host` hosts `tools` as `k`, someone else hosts `code`, and `room` runs programs. */
export async function stage(tools = {}, { caller = {}, kit = {}, hosting = {}, server = {}, ...options } = {}) {
  const place = openRoom(server);
  const host = await place.connect({ name: "host" });
  if (Object.keys(tools).length > 0) await host.host(toolkit({ name: "k", tools, ...kit }), hosting);
  /** Hosts a new code toolkit, which remembers nothing. */
  const hostCode = async () => {
    const code = await codeToolkit(options);
    onTestFinished(() => code.close());
    const sandbox = await place.connect({ name: "sandbox" });
    await sandbox.host(code);
    return { code, sandbox };
  };
  const hosted = await hostCode();
  const room = await place.connect({ name: "caller", ...caller });
  const run = (code, { workspace = undefined, by = room, ...rest } = {}) =>
    by.call("code.run", { code, workspace }, rest);
  const value = async (code, rest = {}) => (await run(code, rest)).value;
  return { place, host, room, run, value, hostCode, ...hosted };
}

/** A program that gives the code of what `call` throws. */
export const codeOf = (call) => `try { await ${call}; return "no error" } catch (error) { return error.code }`;
