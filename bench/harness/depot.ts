import type * as Customer from "../roles/customer.js";
import type * as Depot from "../roles/depot.js";
import type * as Network from "../roles/network.js";
import type { Stage } from "./stage.js";

/** The links between each end and the server. An end without one is on plain loopback. */
export interface Links {
  caller?: Network.Link;
  host?: Network.Link;
}

/** A server, the depot's host and its caller. A fourth process plays the links, if there are any. */
export async function startDepot(stage: Stage, links: Links = {}) {
  const { server, url } = await stage.server();
  const network = links.caller || links.host ? stage.start<typeof Network>("network", "network") : undefined;
  const over = async (link?: Network.Link): Promise<string> => (link && network ? network.ask("open", url, link) : url);
  const host = stage.start<typeof Depot>("depot", "host");
  const caller = stage.start<typeof Customer>("customer", "caller");
  await host.ask("host", await over(links.host));
  await caller.ask("join", await over(links.caller));
  return { server, host, caller, network };
}
