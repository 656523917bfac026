// The form's fields.

import { byId } from "./common.js";
import { FIELD_NAMES, FIELDS } from "./search-state.js";
import { isBlank } from "./strokes.js";

/** @import { Answer, Collection } from "./search-answers.js" */
/** @import { Fields, State } from "./search-state.js" */

const form = byId("query", HTMLFormElement);

/** @param {keyof Fields} name */
export const field = (name) => /** @type {HTMLInputElement} */ (form.elements.namedItem(name));

/** @param {Collection} collection */
export function setUpForm({ methods, method_names, scoring_names }) {
  const options = (/** @type {Record<string, string>} */ names) =>
    Object.entries(names).map(([value, text]) => new Option(text, value));
  field("method").append(...options({ "": "Automatic", ...method_names }));
  field("scoring").append(...options(scoring_names));
  byId("no-sketch").hidden = "sketch" in methods;
}

export function readFields() {
  const fields = { ...FIELDS };
  for (const name of FIELD_NAMES) fields[name] = field(name).value.trim() || FIELDS[name];
  return fields;
}

/** @param {State} state */
export function showForm({ source, strokes, fields }) {
  for (const name of FIELD_NAMES) field(name).value = fields[name];
  byId("use-drawing").hidden = source?.kind === "drawing" || isBlank(strokes);
}

/**
 * Unfolds the parts that a state uses, so that nothing steers it unseen.
 * @param {State} state
 */
export function unfold({ source, fields }) {
  const folded = /** @type {const} */ (["near", "radius_m", "accuracy", "scoring"]);
  byId("more", HTMLDetailsElement).open ||= folded.some((name) => fields[name] !== FIELDS[name]);
  byId("drawing", HTMLDetailsElement).open ||= source?.kind === "drawing";
}

/**
 * @param {State} state
 * @param {Answer | null} answer
 * @param {Collection} collection
 */
export function explainMethod({ fields }, answer, { methods, method_names }) {
  const used = answer?.method;
  byId("method-help").textContent =
    methods[fields.method] ??
    (used
      ? `Chosen for this search: ${method_names[used]}`
      : "Chosen to suit a photo or a drawing");
}
