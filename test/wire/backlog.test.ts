import { expect, test, vi } from "vitest";
import { WsSocket } from "../../node/ws-socket.js";
import { MAX_MESSAGE_BYTES } from "../../protocol/frames.js";
import { MAX_LINK_WINDOW } from "../../protocol/link-window.js";

// A real socket shows its worst backlog only now and then, on a fast link between busy processes.
test.each([
  ["is kept with a window being written and another behind it", 2 * (MAX_LINK_WINDOW + MAX_MESSAGE_BYTES), 0],
  ["is ended when the other side has confirmed what it never read", 3 * MAX_LINK_WINDOW, 1],
])("a socket %s", (_, bufferedAmount, ends) => {
  const ws = { OPEN: 1, readyState: 1, bufferedAmount, send: vi.fn(), terminate: vi.fn() };
  new WsSocket(ws).send(new Uint8Array(16));
  expect(ws.terminate).toHaveBeenCalledTimes(ends);
  expect(ws.send).toHaveBeenCalledTimes(1 - ends);
});
