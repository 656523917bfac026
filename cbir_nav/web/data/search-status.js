// The bar that is always in view: the answer in words or the error, and the next step.

import { byId } from "./common.js";
import { paging } from "./search-results.js";
import { allMarks } from "./search-state.js";

/** @import { Answer, Collection } from "./search-answers.js" */
/** @import { State } from "./search-state.js" */

/**
 * @typedef {object} Upload A file that is not the query: still being read, or refused.
 * @property {string} name
 * @property {string} [refusal]
 */

/**
 * @param {State} state
 * @param {Answer | null} answer
 * @param {Collection} collection
 * @param {Upload | null} upload
 */
export function showStatus(state, answer, collection, upload) {
  const isReading = upload && !upload.refusal;
  const marked = allMarks(state).size;
  const sentences = [
    isReading ? `Reading ${upload.name}…` : inWords(state, answer, collection),
    answer?.method && filtersInWords(state),
    marked && `${marked} marked.`,
  ];
  const failure = answer?.error ? `Cannot search: ${answer.error}` : "";
  say("status", sentences.filter(Boolean).join(" "));
  say("error", upload?.refusal ? `Cannot use ${upload.name}: ${upload.refusal}` : failure);
  byId("again").hidden = !state.newMarks.size;
}

/**
 * @param {State} state
 * @param {Answer | null} answer
 * @param {Collection} collection
 */
function inWords(state, answer, { max_results }) {
  if (!answer) return "Searching…";
  if (answer.error) return "";
  const { page, pages } = paging(state, answer);
  if (!pages) return "Nothing found.";
  const count = answer.results.length;
  const where = pages > 1 ? `, page ${page} of ${pages}.` : ".";
  const isCut = count === max_results;
  if (!(answer.method || state.fields.keywords || state.fields.near)) {
    return `Browsing ${isCut ? `the first ${count}` : "the"} pictures${where}`;
  }
  const building = "building" in answer ? `Building: ${answer.building ?? "not known"}. ` : "";
  const most = `The ${answer.method ? "best" : "first"} ${count}`;
  return `${building}${isCut ? most : `${count} found`}${where}`;
}

/**
 * The fields that narrow a search by a picture may be out of view, and left from an earlier one.
 * @param {State} state
 */
function filtersInWords({ fields: { keywords, near } }) {
  const filters = [keywords && `with “${keywords}”`, near && `near ${near}`].filter(Boolean);
  return filters.length ? `Only those ${filters.join(" and ")}.` : "";
}

/**
 * A screen reader speaks whatever is written here, even the same words again.
 * @param {string} id
 * @param {string} text
 */
function say(id, text) {
  if (byId(id).textContent !== text) byId(id).textContent = text;
}
