import { broken } from "./keywords.js";
import type { Rule } from "./rule.js";

/** Far beyond any real schema, and far within every runtime's stack. */
const MAX_CHAIN = 512;

/** Throws if a rule can come back to itself without stepping into the value: its check would never end. */
export function refuseLoops(rules: Rule[]): void {
  const open = new Set<Rule>();
  const done = new Set<Rule>();

  function visit(rule: Rule | undefined): void {
    if (!rule || done.has(rule)) return;
    if (open.has(rule)) throw broken(rule.at, "a $ref leads back here without stepping into a property or an item");
    if (open.size >= MAX_CHAIN) throw broken(rule.at, `it ends a chain of over ${MAX_CHAIN} references`);
    open.add(rule);
    for (const list of [rule.allOf, rule.anyOf, rule.oneOf]) list?.forEach(visit);
    for (const [, dependent] of rule.dependentSchemas ?? []) visit(dependent);
    for (const next of [rule.not, rule.condition?.test, rule.condition?.pass, rule.condition?.fail]) visit(next);
    // The outermost anchor wins, so the root's is certain. Without one, the fallback is a possible target.
    if (rule.dynamicRef) visit(rules[0]?.dynamicAnchors?.get(rule.dynamicRef.anchor) ?? rule.dynamicRef.fallback);
    open.delete(rule);
    done.add(rule);
  }

  rules.forEach(visit);
}
