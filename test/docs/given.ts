// What the manual's fragments may use without declaring it: the reader's own values, and what an earlier block made.
import type { KeyStore, Room } from "toolroom";

declare global {
  const room: Room;
  const url: string;
  const secret: string;
  const token: string;
  const key: string;
  const cert: string;
  const ca: string;
  const https: typeof import("node:https");
  const app: import("node:http").RequestListener;
  const store: KeyStore;

  const button: HTMLButtonElement;
  const anchor: HTMLAnchorElement;
  const input: { files: FileList };
  const picker: { files: FileList };

  const text: string;
  const code: string;
  const month: string;
  const lines: AsyncIterable<string>;
  const order: { id: string };
  const scene: { id: string };
  const bank: { pay(amount: number, note: string): Promise<string> };
  const shop: import("toolroom").Toolkit;
  const notes: typeof import("./notes.js").notes;
  // biome-ignore lint/suspicious/noExplicitAny: in a sandboxed program, it is whatever the room holds.
  const tools: any;

  const test: typeof import("vitest").test;
  const expect: typeof import("vitest").expect;
  const vi: typeof import("vitest").vi;
}
