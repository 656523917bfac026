// All that the search page shows follows from one state, which is kept after the address's "#".

import { isBlank, strokesAsText, strokesFromText } from "./strokes.js";

/** @import { Stroke } from "./strokes.js" */

/**
 * @typedef {"like" | "dislike"} Mark
 * @typedef {Map<string, Mark>} Marks By the picture's name.
 * @typedef {typeof FIELDS} Fields
 *
 * @typedef {object} Source The picture to search by.
 * @property {"photo" | "image" | "drawing"} kind An upload, an indexed picture, or the pad.
 * @property {string} id The upload's key in the browser's store, or the indexed picture's name.
 *
 * @typedef {object} State
 * @property {Source | null} source
 * @property {Stroke[]} strokes They stay on the pad while another picture is the source.
 * @property {Fields} fields
 * @property {Marks} marks Those that steer the results shown.
 * @property {Marks} newMarks Those that will steer the next search.
 * @property {number} page From 1.
 * @property {string} viewed The picture that is open, if any.
 */

/** The form's fields and their defaults, by their names in the form, the address and the request. */
export const FIELDS = {
  keywords: "",
  method: "",
  near: "",
  radius_m: "100",
  accuracy: "medium",
  scoring: "auto",
};
export const FIELD_NAMES = /** @type {(keyof Fields)[]} */ (Object.keys(FIELDS));

/** @type {Mark[]} */
export const MARKS = ["like", "dislike"];
/** @type {Source} */
export const DRAWING = { kind: "drawing", id: "" };

/**
 * @param {string} hash
 * @returns {State}
 */
export function stateFromHash(hash) {
  const given = new URLSearchParams(hash.slice(1));
  const strokes = strokesFromText(given.get("pad") ?? "");
  const kind = /** @type {const} */ (["photo", "image", "drawing"]).find((key) => given.has(key));
  const hasSource = kind === "drawing" ? !isBlank(strokes) : kind && given.get(kind);
  const fields = { ...FIELDS };
  for (const name of FIELD_NAMES) fields[name] = given.get(name) || FIELDS[name];
  const marks = (/** @type {string} */ prefix) =>
    new Map(MARKS.flatMap((mark) => given.getAll(prefix + mark).map((image) => [image, mark])));
  return {
    source: kind && hasSource ? { kind, id: given.get(kind) ?? "" } : null,
    strokes,
    fields,
    marks: marks(""),
    newMarks: marks("to_"),
    page: Math.max(Number.parseInt(given.get("page") ?? "", 10) || 1, 1),
    viewed: given.get("view") ?? "",
  };
}

/** @param {State} state */
export function hashOf({ source, strokes, fields, marks, newMarks, page, viewed }) {
  const parts = new URLSearchParams();
  if (source) parts.set(source.kind, source.id);
  for (const name of FIELD_NAMES) if (fields[name] !== FIELDS[name]) parts.set(name, fields[name]);
  for (const [image, mark] of marks) parts.append(mark, image);
  for (const [image, mark] of newMarks) parts.append(`to_${mark}`, image);
  if (page > 1) parts.set("page", String(page));
  if (viewed) parts.set("view", viewed);
  if (strokes.length) parts.set("pad", strokesAsText(strokes));
  return `#${parts}`;
}

/**
 * A text that is the same for two states when they have the same answer.
 * @param {State} state
 */
export function questionOf(state) {
  const strokes = state.source?.kind === "drawing" ? state.strokes : [];
  return hashOf({ ...state, strokes, newMarks: new Map(), page: 1, viewed: "" });
}

/** @param {State} state */
export const allMarks = (state) => new Map([...state.marks, ...state.newMarks]);

/**
 * A new search, which the marks of the last one must not steer.
 * @param {State} state
 * @param {Source | null} source
 * @returns {State}
 */
export function withSource(state, source) {
  return { ...state, source, marks: new Map(), newMarks: new Map(), page: 1, viewed: "" };
}

/**
 * @param {State} state
 * @param {Stroke[]} strokes
 * @returns {State}
 */
export function withStrokes(state, strokes) {
  if (!isBlank(strokes)) return withSource({ ...state, strokes }, DRAWING);
  const wasSource = state.source?.kind === "drawing";
  return wasSource ? withSource({ ...state, strokes }, null) : { ...state, strokes };
}

/**
 * Words and a position narrow a search by a picture. With no picture, others are a new search.
 * @param {State} state
 * @param {Fields} fields
 * @returns {State}
 */
export function withFields(state, fields) {
  const changed = FIELD_NAMES.filter((name) => fields[name] !== state.fields[name]);
  if (!changed.length) return state;
  const isNew = !state.source && (changed.includes("keywords") || changed.includes("near"));
  return isNew ? withSource({ ...state, fields }, null) : { ...state, fields, page: 1 };
}

/**
 * @param {State} state
 * @param {string} image
 * @param {Mark | null} mark With none, the picture's mark is taken back at once.
 * @returns {State}
 */
export function withMark(state, image, mark) {
  const [marks, newMarks] = [new Map(state.marks), new Map(state.newMarks)];
  newMarks.delete(image);
  if (!mark) marks.delete(image);
  else if (marks.get(image) !== mark) newMarks.set(image, mark);
  return { ...state, marks, newMarks };
}

/**
 * @param {State} state
 * @returns {State}
 */
export function withMarksUsed(state) {
  return { ...state, marks: allMarks(state), newMarks: new Map(), page: 1 };
}
