/** @import { Point } from "./types.js" */
import { assign, svg } from "./dom.js";

/** @typedef {{left: number, top: number, width: number, height: number}} Area */

/**
 * Writes labels on plates into a drawing, so that none covers another or runs off it.
 * @param {Element} parent Already in the page, for text to be measured.
 * @param {Area} within
 * @returns {(text: string, at: Point, style: string, tries?: number) => void}
 */
export function labeller(parent, within) {
  /** @type {Area[]} */
  const taken = [];
  const height = 17;
  return (text, [x, y], style, tries = 12) => {
    const words = /** @type {SVGTextElement} */ (svg("text", {}, shortened(text)));
    const group = parent.appendChild(svg("g", { class: `label ${style}` }, words));
    const width = words.getComputedTextLength() + 8;
    const left = clamp(x - width / 2, within.left, within.left + within.width - width);
    const places = Array.from({ length: tries }, (_, k) => {
      const top = y - height - 5 + (k % 2 ? k + 2 : -k) * (height / 2 + 0.5);
      return {
        left,
        top: clamp(top, within.top, within.top + within.height - height),
        width,
        height,
      };
    });
    const free = places.find((place) => !taken.some((other) => overlap(place, other)));
    if (!free) {
      group.remove();
      return;
    }
    taken.push(free);
    assign(words, { x: left + 4, y: free.top + 13 });
    group.prepend(
      svg("path", { class: "line", d: `M${x} ${y}V${free.top + height / 2}` }),
      svg("rect", { x: left, y: free.top, width, height, rx: 3 }),
    );
  };
}

/** @param {string} text */
function shortened(text) {
  return text.length > 36 ? `${text.slice(0, 22)}…${text.slice(-12)}` : text;
}

/** @param {number} value @param {number} low @param {number} high */
function clamp(value, low, high) {
  return Math.max(Math.min(value, high), low);
}

/** @param {Area} a @param {Area} b */
function overlap(a, b) {
  const across = a.left < b.left + b.width && b.left < a.left + a.width;
  return across && a.top < b.top + b.height && b.top < a.top + a.height;
}
