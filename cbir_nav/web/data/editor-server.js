// Requests: following the map, previews that can be abandoned, and edits.

import { byId } from "./common.js";
import { onSubmit, sentence } from "./editor-dom.js";
import { state, update } from "./editor-state.js";

/** @import { Click, Plan, Point, State, Step } from "./editor-types" */
/** @typedef {Step & { names: string[] }} Stored */

const SILENT = "the server does not answer: is cbir-nav serve still running?";
const FOLLOW_MS = 1500;

export class Refusal extends Error {
  /** @param {{ error: string, in_use?: boolean, instead?: Click | null }} answer */
  constructor(answer) {
    super(answer.error);
    this.answer = answer;
  }
}

/**
 * A GET, or with a body a POST.
 * @type {(address: string, body?: object) => Promise<any>}
 */
export async function ask(address, body) {
  const sent =
    body instanceof Blob
      ? { body }
      : { body: JSON.stringify(body), headers: { "Content-Type": "application/json" } };
  const response = await fetch(`api/${address}`, body && { method: "POST", ...sent }).catch(() => {
    throw new Refusal({ error: SILENT });
  });
  const answer = await response.json().catch(() => ({ error: response.statusText }));
  if (!response.ok) throw new Refusal(answer);
  return answer;
}

/** @param {unknown} error */
export function report(error) {
  if (!(error instanceof Refusal)) throw error;
  update({ error: sentence(error.message), status: "" });
}

/** What has changed in the map since it was last read. @returns {Promise<Partial<State>>} */
export async function news() {
  /** @type {Plan | null} */
  const plan = await ask(`plan?${new URLSearchParams({ known: state.plan.version })}`);
  if (!plan) return {};
  if (plan.pictures_version === state.plan.pictures_version) return { plan };
  /** @type {[string, Point, number, boolean, number][]} */
  const rows = await ask("pictures");
  const pictures = rows.map(([name, at, heading_deg, thin, submap]) => {
    return { name, at, heading_deg, thin, submap };
  });
  return { plan, pictures };
}

/** The edits that have begun or ended, so that a reading which overlaps one can be dropped. */
let editEvents = 0;
let editing = false;

/** Keeps the state up with what other commands write. */
export async function follow() {
  let failure = "";
  for (;;) {
    await new Promise((resolve) => setTimeout(resolve, FOLLOW_MS));
    if (document.hidden || editing) continue;
    const before = editEvents;
    try {
      const changes = await news();
      if (before === editEvents) update(changes);
      if (state.error === failure) update({ error: "" });
    } catch (error) {
      report(error);
      failure = state.error;
    }
  }
}

/** @type {Set<{ words: string }>} */
const jobs = new Set();

/** Shows that the server is at work. @type {(words: string) => () => void} */
function begin(words) {
  const job = { words };
  jobs.add(job);
  update({ busy: words, error: "" });
  return () => {
    jobs.delete(job);
    update({ busy: [...jobs].at(-1)?.words ?? "" });
  };
}

/** @type {<T>(words: string, work: Promise<T>) => Promise<T>} */
export const working = (words, work) => work.finally(begin(words));

/**
 * Adds the answer to the draft under `key`, unless that draft has been dropped or changed since.
 * @param {"spot" | "preview" | "route"} key
 * @param {string} words
 * @param {Promise<unknown>} answer
 */
export async function preview(key, words, answer) {
  const { draft } = state;
  const changes = await working(words, answer).then(
    (value) => ({ [key]: value }),
    (error) => {
      if (!(error instanceof Refusal)) throw error;
      return { refusal: sentence(error.message), instead: error.answer.instead };
    },
  );
  if (state.draft === draft) update({ draft: { ...draft, ...changes } });
}

let cancelled = false;

/** An edit that is on its way is undone as soon as it has been stored. */
export function cancelEdit() {
  cancelled = true;
}

let saveAgain = false;
let sending = "";

/** A Save during a save waits for it, and then stores what was typed meanwhile.
 * @type {(id: string, save: () => void) => void} */
export function onSave(id, save) {
  onSubmit(id, () => {
    if (editing) saveAgain = true;
    else save();
  });
}

/** @type {(stayed: boolean, name: string) => void} */
function saveCorrections(stayed, name) {
  if (!saveAgain) return;
  const unsaved = () => byId(state.page).querySelector(".unsaved:not([hidden])")?.closest("form");
  // A microtask later, the page has been drawn.
  if (stayed) queueMicrotask(() => unsaved()?.requestSubmit());
  else update({ error: `The second Save was not made: check ${name}.` });
}

/**
 * Stores one edit, and refuses others until that is done. `next` is called once it is stored, and
 * gives the state that follows unless another page has been opened.
 * @param {string} address
 * @param {object} body
 * @param {(stored: Stored) => Partial<State>} next
 */
export async function edit(address, body, next) {
  const request = JSON.stringify([address, body]);
  if (editing) {
    if (request !== sending) update({ error: "Not done, as a save was under way: try again." });
    return;
  }
  [editing, cancelled, saveAgain, sending] = [true, false, false, request];
  editEvents += 1;
  const { page, name } = state;
  try {
    const stored = await storeOrAsk(address, body);
    if (!stored) return;
    const changes = await working("Saving…", news());
    if (cancelled && !address.startsWith("history")) {
      await working("Cancelling…", ask("history/cancel", { number: stored.number }));
      update({ ...(await news()), status: "Cancelled. Nothing was saved." });
    } else {
      const stayed = page === state.page && name === state.name;
      const following = next(stored);
      update({ ...changes, status: `${stored.label}.`, ...(stayed ? following : {}) });
      saveCorrections(stayed, stored.names[0] ?? name);
    }
  } catch (error) {
    report(error);
  } finally {
    editing = false;
  }
}

/** @type {(address: string, body: object) => Promise<Stored | undefined>} */
async function storeOrAsk(address, body) {
  try {
    return await working("Saving…", ask(address, body));
  } catch (error) {
    const inUse = error instanceof Refusal && error.answer.in_use;
    if (!inUse || address.startsWith("history")) throw error;
    if (cancelled || !(await mayReplace(error.message))) return undefined;
    return working("Saving…", ask(address, { ...body, replace: true }));
  }
}

/** @param {string} message */
async function mayReplace(message) {
  const dialog = byId("question", HTMLDialogElement);
  byId("question-text").textContent =
    `${sentence(message)} What is replaced leaves the map, with its place and any note.`;
  dialog.returnValue = "";
  dialog.showModal();
  await new Promise((resolve) => dialog.addEventListener("close", resolve, { once: true }));
  if (dialog.returnValue === "replace") return true;
  document.getElementById(`${state.page === "picture" ? "tag" : state.page}-name`)?.focus();
  return false;
}
