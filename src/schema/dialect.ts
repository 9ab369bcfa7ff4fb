import type { JsonObject } from "./json-value.js";

/** What differs between drafts and cannot be told from a keyword's shape. */
export interface Dialect {
  idKeyword: "id" | "$id";
  /** Up to draft 7, the keywords beside a `$ref` are ignored. */
  refStandsAlone: boolean;
  containsEvaluates: boolean;
}

/** The dialect of a schema, or of an embedded one that names its own. */
export function dialectOf(schema: JsonObject, outer?: Dialect): Dialect {
  const uri = typeof schema.$schema === "string" ? schema.$schema : "";
  const draft = /draft[-/_ ]?0?(2020|2019|[3-7])(?!\d)/i.exec(uri)?.[1];
  if (!draft && outer) return outer;
  const version = Number(draft ?? 2020);
  const hasOldId = draft ? version <= 4 : typeof schema.id === "string";
  return {
    idKeyword: hasOldId && schema.$id === undefined ? "id" : "$id",
    refStandsAlone: version <= 7,
    containsEvaluates: version >= 2020,
  };
}
