/** @import { Report, State, View } from "./types.js" */
import { assign, one } from "./dom.js";
import { isCurrent, isListed, phraseAt } from "./times.js";

/** What happened. The template has written a row for each entry; this filters and marks them.
 * @type {View} */
export function listView(report, store) {
  if (!report.entries.length) return () => {};
  const list = one("#entries", HTMLElement);
  const rows = [...list.querySelectorAll("li")];
  const filters = [...one("#filters", HTMLElement).querySelectorAll("button")];
  for (const filter of filters) {
    filter.addEventListener("click", () => store.set({ show: filter.value }));
  }
  list.addEventListener("click", ({ target }) => {
    const button = target instanceof Element && target.closest("button");
    if (!button) return;
    store.jump({ time: Number(button.value), playing: false });
    if (button.matches(".hear")) store.set({ playing: true, sound: true });
    one("#seen .age", HTMLElement).scrollIntoView({ block: "nearest" });
  });

  /** @type {HTMLElement | undefined} */
  let followed;
  return (state) => {
    for (const filter of filters)
      assign(filter, { "aria-pressed": `${filter.value === state.show}` });
    markRows(rows, report, state);
    const listed = rows.filter((_, k) => !rows[k].hidden && report.entries[k].start <= state.time);
    const latest = listed.at(-1) ?? rows.find((row) => !row.hidden);
    if (latest && latest !== followed) reveal(list, latest);
    followed = latest;
  };
}

/** @param {HTMLElement[]} rows @param {Report} report @param {State} state */
function markRows(rows, report, state) {
  const phrase = phraseAt(report, state.time);
  report.entries.forEach((entry, k) => {
    const current =
      entry.kind === "phrase" ? entry === phrase : isCurrent(report, entry, state.time);
    rows[k].toggleAttribute("hidden", !isListed(entry, state));
    if (rows[k].ariaCurrent !== `${current}`) rows[k].ariaCurrent = `${current}`;
  });
}

/** Scrolls the list alone, where `scrollIntoView` would move the page too.
 * @param {HTMLElement} list @param {HTMLElement} row */
function reveal(list, row) {
  const top = row.offsetTop - list.scrollTop;
  if (top < 0 || top + row.offsetHeight > list.clientHeight) {
    list.scrollTop = row.offsetTop - list.clientHeight / 3;
  }
}
