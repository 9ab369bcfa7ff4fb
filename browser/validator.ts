import type { Validator } from "../src/schema/validator.js";

/** Interprets schemas, because a page's Content Security Policy may forbid generated code. */
export const validator: Validator = async (schema) => {
  const { findIssues, readSchema } = await import("../src/schema/engine.js");
  const rule = readSchema(schema);
  return (value) => findIssues(rule, value);
};
