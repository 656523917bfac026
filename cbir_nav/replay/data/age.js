/** @import { Store } from "./types.js" */
import { one, write } from "./dom.js";
import { seconds } from "./times.js";

const FAR = 1;

/**
 * The line over a picture or a scan that says which moment it is of.
 * @param {HTMLElement} section @param {Store} store
 * @returns {(stored: {item: {time: number}, isNow: boolean}, time: number) => void}
 */
export function ageLine(section, store) {
  const text = one(".age span", HTMLElement, section);
  const button = one(".age button", HTMLButtonElement, section);
  let storedTime = 0;
  button.addEventListener("click", () => {
    store.jump({ time: storedTime, playing: false });
    one("#time", HTMLElement).focus({ preventScroll: true }); // The button has gone.
  });
  return ({ item, isNow }, time) => {
    storedTime = item.time;
    const apart = Math.abs(time - item.time);
    const way = `${apart.toFixed(apart < 0.095 ? 2 : 1)} s ${item.time < time ? "earlier" : "later"}`;
    write(text, isNow ? `This frame, ${seconds(item.time)}` : `From ${seconds(item.time)}: ${way}`);
    button.hidden = isNow;
    // While playing, small differences come and go too fast to be marked.
    const isNear = store.get().playing ? "" : "other";
    section.dataset.age = isNow ? "" : apart > FAR ? "far" : isNear;
  };
}
