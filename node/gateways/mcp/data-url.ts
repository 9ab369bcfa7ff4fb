import { ArgumentFault } from "../../../src/agent/arguments/json-text.js";
import { type FileContent, file } from "../../index.js";

const HEAD = /^data:([\w.+-]+\/[\w.+-]+)?((?:;[^;,]{0,4096}){0,8}),/i;

/** The file that a data URL holds, named by its `name` parameter. Any other text gives `undefined`. */
export function readDataUrl(text: string): FileContent | undefined {
  const [head, mimeType = "text/plain", list = ""] = HEAD.exec(text) ?? [];
  if (head === undefined) return undefined;
  const parameters = list.split(";");
  const named = parameters.find((each) => /^(file)?name=/i.test(each))?.replace(/^\w+=/, "");
  const body = percentDecoded(text.slice(head.length));
  const data = parameters.at(-1)?.toLowerCase() === "base64" ? fromBase64(body.toString("latin1")) : body;
  return file({ name: named ? percentDecoded(named).toString() : "input", mimeType, data });
}

function percentDecoded(text: string): Buffer {
  const bytes = Buffer.from(text);
  if (!text.includes("%")) return bytes;
  const byteOf = (_: string, hex: string): string => String.fromCharCode(Number.parseInt(hex, 16));
  return Buffer.from(bytes.toString("latin1").replace(/%([\da-f]{2})/gi, byteOf), "latin1");
}

/** Node's decoder skips what is not base64, which would pass a damaged file for whole. */
function fromBase64(text: string): Buffer {
  const digits = text.replace(/\s/g, "").replace(/={1,2}$/, "");
  if (/[^\w+/-]/.test(digits) || digits.length % 4 === 1) throw new ArgumentFault("have a data URL with broken base64");
  return Buffer.from(digits, "base64");
}
