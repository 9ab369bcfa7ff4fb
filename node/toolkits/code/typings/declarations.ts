import type { RoomToolkit, Spec, ToolDescription } from "../../../index.js";
import { comment, indent, propertyName, SchemaTypes } from "./schema-types.js";

const GLOBALS = `/** A failed call throws this. Its code is the tool's own, or denied, not_found, invalid_input, timeout, overloaded, … */
interface ToolError extends Error { code: string; data?: unknown; retryAfter?: number }
/** \`to\` chooses among several hosts. Times are milliseconds. */
interface CallOptions { to?: { id: string } | { name: string }; timeout?: number; idleTimeout?: number }
/** Kept between runs that name the same workspace. */
declare var state: Record<string, any>;`;

/** Each is declared only if a tool needs it. */
const ON_DEMAND = {
  Stream: `/** Read it with \`for await\`, await it for everything at once, or make it another tool's input to pipe it there. */
interface Stream<Item, All = Item[]> extends AsyncIterable<Item>, PromiseLike<All> {}`,
  FileHandle: `/** The bytes stay outside the program. Give it to another tool as the whole input. */
interface FileHandle { type: "file"; name: string; mimeType: string; size: number; text(): Promise<string> }
declare function file(fields: { name: string; mimeType?: string; data: string }): FileHandle;`,
  BinaryHandle: `interface BinaryHandle { type: "binary"; headers: Record<string, unknown>; size: number; text(): Promise<string> }`,
  LinkHandle: `interface LinkHandle { type?: "link"; name: string; url: string }`,
};

const HANDLES = { file: "FileHandle", binary: "BinaryHandle", link: "LinkHandle" } as const;

/** The globals of a program that may call `toolkits`, for a model to read. */
export function writeDeclarations(toolkits: readonly RoomToolkit[]): string {
  const types = new SchemaTypes(["ToolError", "CallOptions", ...Object.keys(ON_DEMAND)]);
  const members = toolkits.map(({ name, title, description, rules = [], tools }) => {
    const methods = tools.map((tool) => methodOf(tool, (schema) => types.write(schema, name)));
    return `${comment(description ?? title, ...rules)}${propertyName(name)}: {\n${indent(methods.join("\n"))}\n};`;
  });
  const body = [...types.aliases(), `declare const tools: {\n${indent(members.join("\n"))}\n};`].join("\n");
  const needed = Object.entries(ON_DEMAND).filter(([name]) => body.includes(name));
  return `${[GLOBALS, ...needed.map(([, text]) => text)].join("\n")}\n\n${body}\n`;
}

function methodOf(tool: ToolDescription, typeOf: (schema: unknown) => string): string {
  const { input, output, params } = tool;
  const item = contentType(input, typeOf, "input");
  const given = input.stream ? `${item} | AsyncIterable<${item}>` : item;
  const optional = (params === undefined || !requires(params)) && mayBeLeftOut(input);
  const options =
    params === undefined
      ? "options?: CallOptions"
      : `options${requires(params) ? "" : "?"}: CallOptions & { params${requires(params) ? "" : "?"}: ${typeOf(params)} }`;
  const result = contentType(output, typeOf, "output");
  const returned = output.stream
    ? `Stream<${result}${result === HANDLES.file ? `, ${result}` : ""}>`
    : `Promise<${result}>`;
  const notes = [tool.approval && "May wait for a person's approval.", tool.destructive && "Destructive."];
  const signature = `${propertyName(tool.name)}(input${optional ? "?" : ""}: ${given}, ${options}): ${returned};`;
  return comment(tool.description ?? tool.title, ...notes) + signature;
}

function contentType({ types, schema }: Spec, typeOf: (schema: unknown) => string, side: "input" | "output"): string {
  // A result that may be anything is there to be looked into.
  if (types.includes("json") && schema === undefined) return "any";
  const each = types.map((type) => {
    if (type === "json") return typeOf(schema);
    if (type === "text") return "string";
    if (type === "empty") return "undefined";
    return side === "input" && type !== "link" ? `${HANDLES[type]} | string` : HANDLES[type];
  });
  return [...new Set(each)].join(" | ") || "never";
}

function requires(schema: unknown): boolean {
  const { type = "object", required, $ref, allOf, anyOf, oneOf, enum: values } = Object(schema);
  return type !== "object" || required?.length > 0 || Boolean($ref ?? allOf ?? anyOf ?? oneOf ?? values);
}

function mayBeLeftOut({ types, stream, schema }: Spec): boolean {
  return !stream && (types.includes("empty") || (types.includes("json") && !requires(schema)));
}
