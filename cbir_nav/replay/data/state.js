/** @import { Draw, Report, State, Store } from "./types.js" */

const KINDS = ["phrase", "hazard", "loss", "fault"];
const ADDRESS_EVERY_MS = 400; // Browsers refuse an address that changes much more often.

/**
 * The one state, of which the address's hash keeps the time, the overlay and the list's filter.
 * @param {Report} report @param {Draw} draw @returns {Store}
 */
export function createStore(report, draw) {
  /** @type {State} */
  let state = { playing: false, sound: true, ...fromHash(report) };
  let [timer, writtenAt] = [0, -ADDRESS_EVERY_MS];

  function writeAddress() {
    clearTimeout(timer);
    [timer, writtenAt] = [0, performance.now()];
    history.replaceState(null, "", toHash(state));
  }

  /** @param {Partial<State>} change */
  function apply(change) {
    state = { ...state, ...change };
    state.time = Math.min(Math.max(state.time, 0), report.duration);
    draw(state);
  }

  addEventListener("hashchange", () => apply({ playing: false, ...fromHash(report) }));
  return {
    get: () => state,
    set(change) {
      apply(change);
      const wait = writtenAt + ADDRESS_EVERY_MS - performance.now();
      if (wait <= 0) writeAddress();
      else timer ||= setTimeout(writeAddress, wait);
    },
    jump(change) {
      if (timer) writeAddress();
      const before = toHash(state);
      apply(change);
      if (toHash(state) !== before) history.pushState(null, "", toHash(state));
    },
  };
}

/** @param {Report} report */
function fromHash(report) {
  const fields = new URLSearchParams(location.hash.slice(1));
  return {
    time: Math.min(Math.max(Number(fields.get("t")) || 0, 0), report.duration),
    overlay: fields.get("overlay") !== "off",
    show: KINDS.find((kind) => kind === fields.get("show")) ?? "all",
  };
}

/** @param {State} state */
function toHash({ time, overlay, show }) {
  const filter = show === "all" ? "" : `&show=${show}`;
  return `#t=${Number(time.toFixed(3))}${overlay ? "" : "&overlay=off"}${filter}`;
}
