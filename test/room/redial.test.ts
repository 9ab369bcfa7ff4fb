import { expect, test } from "vitest";
import { redial } from "../../src/room/redial.js";
import { skippingClock } from "../faults/clock.js";

const PERIOD = 60_000;

/** A redial whose dials hang until the test answers them. Dial number `throwsAt` throws instead. */
function hanging(throwsAt = -1) {
  const clock = skippingClock();
  const [dials, heard] = [[], []];
  const dial = (events) => {
    if (dials.length === throwsAt) throw new Error("out of sockets");
    const own = { ...events, state: "live", sent: [] };
    dials.push(own);
    // A transport may report the end of a socket from inside the call that ends it.
    const end = (state) => () => {
      own.state = state;
      events.close(state);
    };
    return { send: (bytes) => own.sent.push(bytes) > 0, close: end("closed"), abort: end("aborted") };
  };
  const events = {
    open: () => heard.push("open"),
    message: (bytes) => heard.push(bytes),
    close: (reason, denied) => heard.push(denied ? `denied: ${reason}` : reason),
  };
  const socket = redial(dial, events, clock, PERIOD);
  const wait = (periods) => {
    for (let left = periods; left > 0; left--) clock.skip(PERIOD);
  };
  return { socket, dials, heard, clock, wait, states: () => dials.map(({ state }) => state) };
}

test("a dial that opens in time is the only one", () => {
  const { dials, heard, clock, wait, states } = hanging();
  dials[0].open();
  expect(clock.timers).toBe(0);
  wait(3);
  expect([states(), heard]).toEqual([["live"], ["open"]]);
});

test("while dials hang, only the first and the latest are kept, and nobody hears of the others", () => {
  const { socket, heard, wait, states } = hanging();
  wait(3);
  expect([states(), heard]).toEqual([["live", "aborted", "aborted", "live"], []]);
  socket.abort();
});

test.each([
  ["the slow first dial", 0, 2],
  ["the latest dial", 2, 0],
])("%s carries the connection if it opens first, whatever the others say later", (_, winner, loser) => {
  const { socket, dials, heard, clock, wait } = hanging();
  const [up, down] = [Uint8Array.of(1), Uint8Array.of(2)];
  wait(2);
  dials[winner].open();
  for (const late of [dials[1], dials[loser]]) {
    late.open();
    late.close("late");
  }
  socket.send(up);
  dials[winner].message(down);
  expect([dials[winner].state, dials[winner].sent]).toEqual(["live", [up]]);
  expect([dials[loser].state, dials[loser].sent]).toEqual(["aborted", []]);
  dials[winner].close("cut");
  expect([heard, clock.timers]).toEqual([["open", down, "cut"], 0]);
});

test("a refusal of the latest dial ends the one that hangs, and is told once with its reason", () => {
  const { dials, heard, clock, wait } = hanging();
  wait(1);
  dials[1].close("403", true);
  expect([dials[0].state, heard, clock.timers]).toEqual(["aborted", ["denied: 403"], 0]);
});

test.each([
  ["close", "closed"],
  ["abort", "aborted"],
])("%s ends both dials and makes no more", (method, state) => {
  const { socket, heard, clock, wait, states } = hanging();
  wait(1);
  socket[method]();
  expect([states(), heard, clock.timers]).toEqual([[state, "aborted"], [state], 0]);
});

test("a further dial that throws leaves the first one to open", () => {
  const { dials, heard, wait, states } = hanging(1);
  wait(2);
  dials[0].open();
  expect([states(), heard]).toEqual([["live"], ["open"]]);
});
