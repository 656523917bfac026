/** @import { Draw, State } from "./types.js" */

/** @typedef {Record<string, string | number>} Attributes */

/**
 * @template {Element} T
 * @param {string} selector
 * @param {new () => T} type
 * @param {ParentNode} within
 */
export function one(selector, type, within = document) {
  const found = within.querySelector(selector);
  if (!(found instanceof type)) throw new Error(`the page has no ${selector}`);
  return found;
}

/** @param {Element} element @param {Attributes} attributes */
export function assign(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, `${value}`);
}

/** @param {string} tag @param {Attributes} attributes @param {(Node | string)[]} children */
export function html(tag, attributes, ...children) {
  const element = document.createElement(tag);
  assign(element, attributes);
  element.append(...children);
  return element;
}

/** @param {string} tag @param {Attributes} attributes @param {(Node | string)[]} children */
export function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  assign(element, attributes);
  element.append(...children);
  return element;
}

/** Leaves equal text alone, lest a screen reader or a selection lose its place.
 * @param {Element} element @param {string} text */
export function write(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/** An item of a legend.
 * @param {string} classes @param {(Node | string)[]} label */
export function key(classes, ...label) {
  return html("li", {}, html("i", { class: `key ${classes}` }), ...label);
}

/**
 * Drawings are made in screen pixels, so that their text keeps its size.
 * @param {Element} box
 * @param {(width: number) => Draw} build Draws what stays, and returns what draws the cursor.
 * @returns {Draw}
 */
export function atEachWidth(box, build) {
  let width = 0;
  /** @type {Draw} */
  let draw = () => {};
  return (/** @type {State} */ state) => {
    if (box.clientWidth !== width && box.clientWidth > 0) {
      width = box.clientWidth;
      draw = build(width);
    }
    draw(state);
  };
}

/** Path data that a round line cap turns into dots.
 * @param {number[][]} points */
export function dotPath(points) {
  return points.map(([x, y]) => `M${x.toFixed(1)} ${y.toFixed(1)}h0`).join("");
}

/** Path data that breaks at each null. A point between two breaks becomes a dot.
 * @param {(number[] | null)[]} points */
export function linePath(points) {
  const moves = points.map((point, k) => {
    if (!point) return "";
    const at = `${point[0].toFixed(1)} ${point[1].toFixed(1)}`;
    return points[k - 1] ? `L${at}` : `M${at}h0`;
  });
  return moves.join("");
}
