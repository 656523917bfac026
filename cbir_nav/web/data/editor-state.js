// The one state that the page is drawn from, and the part of it that the address holds.

/** @import { Address, Draft, State } from "./editor-types" */

const NOWHERE = { page: "home", name: "", moving: "", from: "" };
const DEFAULTS = { ...NOWHERE, find: "", view: "", streets: "" };
const KEYS = /** @type {(keyof Address)[]} */ (Object.keys(DEFAULTS));
const UNSAVED = "editor-unsaved";

/** @type {Readonly<State>} */
export const state = {
  ...readAddress(),
  plan: {
    version: "",
    pictures_version: "",
    name: "",
    origin: null,
    bounds: [],
    submaps: 0,
    kinds: [],
    landmarks: [],
    paths: [],
    undo: null,
    redo: null,
  },
  pictures: [],
  points: [],
  draft: {},
  typed: {},
  sightings: null,
  photo: null,
  busy: "",
  status: "",
  error: "",
  ...readUnsaved(),
};

/** @type {(() => void)[]} */
const watchers = [];
let scheduled = false;

/**
 * Calls `draw` now, and again whenever one of its `inputs` has changed.
 * @param {() => unknown[]} inputs
 * @param {() => void} draw
 */
export function watch(inputs, draw) {
  let seen = inputs();
  watchers.push(() => {
    const before = seen;
    seen = inputs();
    if (seen.some((value, index) => value !== before[index])) draw();
  });
  draw();
}

/** @param {Partial<State>} changes */
export function update(changes) {
  Object.assign(state, changes);
  if (address() !== location.hash.slice(1)) history.replaceState(null, "", `#${address()}`);
  if (scheduled) return;
  scheduled = true;
  queueMicrotask(() => {
    scheduled = false;
    for (const watcher of watchers) watcher();
  });
}

/**
 * Opens a page of the panel, as a step that Back returns from. It drops the draft unless given one.
 * @param {Partial<State>} changes
 */
export function go(changes) {
  history.pushState(null, "", location.href);
  update({ ...NOWHERE, draft: {}, status: "", error: "", ...changes });
}

/** @param {Draft} changes */
export const amend = (changes) => update({ draft: { ...state.draft, ...changes } });

export const openLandmark = () => named(state.plan.landmarks, "landmark");
export const openPath = () => named(state.plan.paths, "path");
export const openPicture = () => named(state.pictures, "picture");

/** @type {<T extends { name: string }>(things: T[], page: string) => T | undefined} */
const named = (things, page) =>
  state.page === page ? things.find(({ name }) => name === state.name) : undefined;

/** @param {string} text */
const plain = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();

/**
 * Those that hold every word that is sought, in any case and with any accents.
 * @type {<T extends { name: string, kind?: string, note?: string }>(things: T[]) => T[]}
 */
export function found(things) {
  const words = plain(state.find).split(/\s+/).filter(Boolean);
  if (!words.length) return things;
  return things.filter(({ name, kind = "", note = "" }) => {
    const text = plain(`${name} ${kind} ${note}`);
    return words.every((word) => text.includes(word));
  });
}

/** @returns {Address} */
function readAddress() {
  const given = new URLSearchParams(location.hash.slice(1));
  const entries = KEYS.map((key) => [key, given.get(key) ?? DEFAULTS[key]]);
  return Object.fromEntries(entries);
}

function address() {
  const stated = KEYS.filter((key) => state[key] !== DEFAULTS[key]);
  return `${new URLSearchParams(stated.map((key) => [key, state[key]]))}`.replaceAll("%2C", ",");
}

/** What this tab had typed and marked, if it has been reloaded or come back to.
 * @returns {Partial<State>} */
function readUnsaved() {
  const [visit] = /** @type {PerformanceNavigationTiming[]} */ (
    performance.getEntriesByType("navigation")
  );
  return visit?.type === "navigate" ? {} : JSON.parse(sessionStorage.getItem(UNSAVED) ?? "{}");
}

addEventListener("pagehide", () => {
  const { typed, draft } = state;
  sessionStorage.setItem(UNSAVED, JSON.stringify({ typed, draft: { clicks: draft.clicks } }));
});

addEventListener("popstate", () => {
  const next = readAddress();
  const tagging = state.page === "picture" && next.page === "picture";
  const same = next.page === state.page && next.name === state.name && next.from === state.from;
  update({ ...next, draft: tagging || same ? state.draft : {}, status: "", error: "" });
});
