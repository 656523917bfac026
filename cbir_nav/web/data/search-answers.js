// What the server is asked for a state, and what it answers.

import { ask, reasonOf } from "./common.js";
import { keptPhoto } from "./search-photos.js";
import { questionOf } from "./search-state.js";
import { strokesAsPng } from "./strokes.js";

/** @import { State } from "./search-state.js" */

/**
 * @typedef {object} Collection
 * @property {string} name
 * @property {number} count
 * @property {boolean} is_map
 * @property {Record<string, string>} methods What each is for, the default first.
 * @property {Record<string, string>} method_names
 * @property {Record<string, string>} scoring_names
 * @property {Record<string, string>} palette
 * @property {number} max_results
 *
 * @typedef {object} Hit
 * @property {string} image
 * @property {number | null} distance
 * @property {string} [label]
 * @property {string} [keywords]
 * @property {string} [notes]
 * @property {number} [latitude]
 * @property {number} [longitude]
 * @property {number} [distance_m]
 * @property {string[]} [landmarks]
 *
 * @typedef {object} Answer
 * @property {Hit[]} results
 * @property {string} [method]
 * @property {string | null} [building]
 * @property {string | null} [notes]
 * @property {string} [error] Why there is no answer.
 */

/** The answer to the latest state. One request is out at a time, so quick strokes make no queue. */
export class Answers {
  /** @type {{question: string, answer: Answer} | null} */
  #known = null;
  #isAsking = false;
  #collection;
  #arrived;

  /**
   * @param {Collection} collection
   * @param {() => void} arrived
   */
  constructor(collection, arrived) {
    this.#collection = collection;
    this.#arrived = arrived;
  }

  /**
   * The state's answer; or null, and then `arrived` is called when there is one.
   * @param {State} state
   */
  to(state) {
    if (this.#known?.question === questionOf(state)) return this.#known.answer;
    if (!this.#isAsking) this.#ask(state);
    return null;
  }

  /** Makes the next call ask again, since the server or its pictures may have changed. */
  forget() {
    this.#known = null;
  }

  /** @param {State} state */
  async #ask(state) {
    this.#isAsking = true;
    const answer = await search(state, this.#collection).catch((error) => ({
      results: [],
      error: reasonOf(error),
    }));
    this.#isAsking = false;
    this.#known = { question: questionOf(state), answer };
    this.#arrived();
  }
}

/**
 * The method that suits the kind of query; or none, to let the server look at the picture.
 * @param {State} state
 * @param {Collection} collection
 */
function suitedMethod({ source }, { methods }) {
  if (source?.kind === "drawing" && "sketch" in methods) return "sketch";
  const [first, second] = Object.keys(methods);
  return first === "sketch" ? (second ?? "") : "";
}

/**
 * @param {State} state
 * @param {Collection} collection
 * @returns {Promise<Answer>}
 */
async function search(state, collection) {
  const { source, strokes, fields, marks } = state;
  const method = fields.method || suitedMethod(state, collection);
  const given = Object.entries({ ...fields, method }).filter(([, value]) => value);
  const parameters = new URLSearchParams(given);
  if (source?.kind === "image") parameters.append("like", source.id);
  for (const [image, mark] of marks) parameters.append(mark, image);
  let body = null;
  if (source?.kind === "photo") body = (await keptPhoto(source.id)).content;
  if (source?.kind === "drawing") body = await strokesAsPng(strokes);
  return ask(`api/search?${parameters}`, { method: "POST", body });
}
