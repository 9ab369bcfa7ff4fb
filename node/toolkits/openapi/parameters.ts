import { isJson } from "./media.js";
import type { Operation } from "./operations.js";
import { isTrue, listOf, type Node, nodeOf, type References, textOf } from "./references.js";
import type { Style } from "./styles.js";

/** In the order in which they get a name that several want. */
const PLACES = ["path", "query", "header", "cookie"] as const;
export type Place = (typeof PLACES)[number];

export interface Parameter extends Style {
  /** Its name in the tool's input. */
  readonly key: string;
  readonly place: Place;
  readonly required: boolean;
  readonly schema: unknown;
  readonly description: string | undefined;
  /** It is sent as JSON text. */
  readonly json: boolean;
}

/** OpenAPI has the first three ignored. The others would let a caller reroute or reframe the request. */
const OWN_HEADERS = `accept content-type authorization accept-encoding connection content-length expect host keep-alive
  proxy-authorization te trailer transfer-encoding upgrade`.split(/\s+/);

export const TEMPLATE = /\{([^{}]+)\}/g;

/** The same for two parameters that are one on the wire. */
export const slot = (place: string, name: string): string =>
  `${place} ${place === "header" ? name.toLowerCase() : name}`;

/** An operation's own parameters win over its path's. */
export function declaredParameters({ pathItem, source }: Operation, references: References): Map<string, Node> {
  const all = [...listOf(pathItem.parameters), ...listOf(source.parameters)].map((each) => references.follow(each));
  return new Map(
    all.flatMap((each) => {
      const [place, name] = [textOf(each.in)?.toLowerCase(), textOf(each.name)];
      return place && name ? [[slot(place, name), { ...each, in: place, name }] as const] : [];
    }),
  );
}

/** Those that a caller gives: all but the slots that the host has `filled`. */
export function readParameters(path: string, declared: Map<string, Node>, filled: Set<string>, hasBody: boolean) {
  const variables = new Set(Array.from(path.matchAll(TEMPLATE), ([, name]) => name as string));
  const sources: Node[] = [
    // The template decides: a path parameter may be undeclared, or declared for a path that lacks it.
    ...[...variables].map(
      (name) => declared.get(slot("path", name)) ?? { in: "path", name, type: ["string", "number"] },
    ),
    ...PLACES.slice(1).flatMap((place) =>
      [...declared].flatMap(([key, source]) => {
        const own = filled.has(key) || OWN_HEADERS.some((name) => key === slot("header", name));
        return source.in === place && !own ? [source] : [];
      }),
    ),
  ];
  const names = new Set(sources.map(({ name }) => name));
  const taken = new Set(hasBody ? ["body"] : []);
  return sources.map((source): Parameter => {
    const [name, place] = [source.name as string, source.in as Place];
    let key = name;
    while (taken.has(key) || (key !== name && names.has(key))) key = `${place}_${key}`;
    taken.add(key);
    const [type = "", media] = Object.entries(nodeOf(source.content))[0] ?? [];
    // Swagger 2 wrote the schema's keywords into the parameter.
    const { type: plain, items, enum: values } = source;
    return {
      ...styleOf(name, source, place === "query" || place === "cookie" ? "form" : "simple"),
      key,
      place,
      required: place === "path" || isTrue(source.required),
      schema: source.schema ?? nodeOf(media).schema ?? { type: plain, items, enum: values },
      description: textOf(source.description),
      json: isJson(type),
    };
  });
}

export function styleOf(name: string, source: Node, otherwise: string): Style {
  const style = textOf(source.style) ?? otherwise;
  const explode = source.explode === undefined ? style === "form" : isTrue(source.explode);
  return { name, style, explode, allowReserved: isTrue(source.allowReserved) };
}
