// A host that is a service, behind the part of a room's interface that the simulation uses.
import { hash } from "../../node/system/hash.js";
import { joinService } from "../../src/room/service/join-service.js";
import type { Client } from "./client.js";
import type { World } from "./world.js";

export const ROOM = "room";

/** A service that `keeps` its room holds it as a user's code may. For one that `forgets`, a collection comes as early as it can. */
export type ServiceKind = "keeps" | "forgets";

function runsTool(world: World, client: Client): boolean {
  const entries = [...world.jobs.values()].flatMap((job) => job.entries);
  return [...world.records.values(), ...entries].some(({ host, running }) => running && host === client);
}

export async function joinAsService(world: World, client: Client, runtime, transport, options, secret: string) {
  const keeps = client.plan?.service === "keeps";
  let users = 0;
  const weaken = (target) => {
    world.count("service: its room sleeps");
    const start = world.loop.time;
    const deref = () => {
      if (target && !keeps && users === 0 && !runsTool(world, client)) {
        world.note(`${client.name} forgets its room`);
        world.count("service: its room is forgotten");
        client.forgottenSleeps.push({ start, end: world.loop.time });
        target = undefined;
      }
      return target;
    };
    return { deref };
  };
  const service = await joinService({ ...runtime, weaken }, transport, options);
  const enter = async () => {
    // Not being able to enter is no outcome of any call.
    for (;;) {
      const room = await service.room(ROOM).catch((error) => service.status === "closed" && Promise.reject(error));
      if (room) return room;
    }
  };
  const kept = keeps ? await enter() : undefined;
  const use = async (action) => {
    users++;
    try {
      return await action(await enter());
    } finally {
      users--;
    }
  };
  async function* read(action) {
    users++;
    try {
      yield* action(await enter());
    } finally {
      users--;
    }
  }
  const subject = world.scenario.jobs.length > 0 ? "team" : client.name;
  return {
    self: { id: hash(`${hash(JSON.stringify([secret, undefined, subject]))} ${ROOM}`) },
    get status() {
      return service.status;
    },
    host: service.host,
    close: service.close,
    call: kept?.call ?? ((...given) => use((room) => room.call(...given))),
    stream: kept?.stream ?? ((...given) => read((room) => room.stream(...given))),
    start: kept?.start ?? ((...given) => use((room) => room.start(...given))),
    run:
      kept?.run ??
      ((id) => ({
        stream: (options) => read((room) => room.run(id).stream(options)),
        result: (options) => use((room) => room.run(id).result(options)),
        status: () => use((room) => room.run(id).status()),
        cancel: () => use((room) => room.run(id).cancel()),
      })),
  };
}
