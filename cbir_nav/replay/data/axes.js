/** @import { Store } from "./types.js" */
import { svg } from "./dom.js";

/** @typedef {{place: (value: number) => number, ticks: number[], start: number, end: number}} Axis */

/** The least of 1, 2 or 5 times a power of ten that is at least `rough`.
 * @param {number} rough */
export function roundStep(rough) {
  const power = 10 ** Math.floor(Math.log10(rough));
  return power * ([1, 2, 5].find((k) => k * power >= rough) ?? 10);
}

/** Values from `low` to `high` on pixels from `start` to `end`.
 * @param {number} low @param {number} high @param {number} start @param {number} end
 * @returns {Axis} */
export function linearAxis(low, high, start, end, leastPixels = 48) {
  const step = roundStep(((high - low) * leastPixels) / Math.abs(end - start));
  const first = Math.ceil(low / step);
  const ticks = Array.from(
    { length: Math.floor(high / step) - first + 1 },
    (_, k) => (first + k) * step,
  );
  return {
    place: (value) => start + ((value - low) / (high - low)) * (end - start),
    ticks,
    start,
    end,
  };
}

/** Over whole powers of ten, five at most. What is less lies on the bottom.
 * @param {number} least @param {number} most @param {number} start @param {number} end
 * @returns {Axis} */
export function logAxis(least, most, start, end) {
  const high = Math.ceil(Math.log10(Math.max(most, 0.01)));
  const low = Math.min(Math.max(Math.floor(Math.log10(least)), high - 5, -3), high - 1);
  const powers = linearAxis(low, high, start, end);
  const ticks = Array.from({ length: high - low + 1 }, (_, k) => 10 ** (low + k));
  return { place: (value) => powers.place(Math.max(Math.log10(value), low)), ticks, start, end };
}

/** Grid lines, and their numbers.
 * @param {Axis} x @param {Axis} y */
export function grid(x, y, unitX = "", unitY = "") {
  const number = (/** @type {number} */ value) => `${Number(value.toPrecision(8))}`;
  const lines = [
    ...x.ticks.map((value) => `M${x.place(value)} ${y.start}V${y.end}`),
    ...y.ticks.map((value) => `M${x.start} ${y.place(value)}H${x.end}`),
  ];
  return [
    svg("path", { class: "grid", d: lines.join("") }),
    ...x.ticks.map((v) =>
      svg("text", { class: "x", x: x.place(v), y: y.start + 15 }, number(v) + unitX),
    ),
    ...y.ticks.map((v) =>
      svg("text", { class: "y", x: x.start - 5, y: y.place(v) + 4 }, number(v) + unitY),
    ),
  ];
}

/** The same for every chart of that width, so that their times line up.
 * @param {number} duration @param {number} width */
export function timeAxis(duration, width) {
  return linearAxis(0, Math.max(duration, 0.1), 58, width - 16, duration < 1000 ? 48 : 64);
}

/** A click or a drag along a chart moves the time. A finger that scrolls the page does not.
 * @param {SVGElement} chart @param {number} duration @param {Store} store */
export function scrubbable(chart, duration, store) {
  /** @param {MouseEvent} event */
  function seek(event) {
    const { left, width } = chart.getBoundingClientRect();
    const { start, end } = timeAxis(duration, width);
    store.set({
      time: ((event.clientX - left - start) / (end - start)) * duration,
      playing: false,
    });
  }
  let downAt = Number.NaN;
  chart.addEventListener("click", seek);
  chart.addEventListener("pointerdown", (event) => {
    downAt = event.clientX;
    chart.setPointerCapture(event.pointerId);
  });
  chart.addEventListener("pointermove", (event) => {
    if (event.buttons !== 1 || Math.abs(event.clientX - downAt) < 8) return;
    downAt = Number.NaN;
    seek(event);
  });
}
