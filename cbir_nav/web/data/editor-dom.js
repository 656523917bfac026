// Elements and words. Names and notes only ever become text nodes.

import { byId, degrees, make } from "./common.js";

/** @import { Click, Point, Sighting } from "./editor-types" */

/** @param {string} id */
export const input = (id) => byId(id, HTMLInputElement);

/** @param {string} id */
export const select = (id) => byId(id, HTMLSelectElement);

/** @type {(onclick: () => void, ...children: (Node | string)[]) => HTMLElement} */
export const button = (onclick, ...children) =>
  make("button", { type: "button", onclick }, ...children);

/** @type {(id: string, act: () => void) => void} */
export function onSubmit(id, act) {
  byId(id).onsubmit = (event) => {
    event.preventDefault();
    act();
  };
}

/** @type {(id: string, className: string, text: string) => void} */
export function say(id, className, text) {
  Object.assign(byId(id), { className: text && className, textContent: text });
}

/**
 * Buttons that each show a spot in the middle of a piece of a picture.
 * @type {(sightings: Sighting[], open: (click: Click) => void) => HTMLElement[]}
 */
export const crops = (sightings, open) =>
  sightings.map((sighting) => {
    const { image, across, down, range_m } = sighting;
    const query = new URLSearchParams({ image, across: `${across}`, down: `${down}` });
    const crop = make("img", { src: `api/crop?${query}`, alt: "" });
    const ringed = make("span", {}, crop, make("span", { className: "ring" }));
    const opener = button(() => open(sighting), ringed, `${image}, ${metres(range_m)}`);
    return make("li", {}, opener);
  });

/** @param {string} text */
export const capitalized = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** @param {string} text */
export const sentence = (text) =>
  capitalized(text)
    .replaceAll("`", "")
    .replace(/[^.?]$/, "$&.");

/** @param {string} kind */
export const kindName = (kind) => capitalized(kind.replaceAll("_", " "));

/** @param {number} length_m */
export const metres = (length_m) =>
  `${length_m.toFixed(length_m < 0.1 && length_m > 0 ? 2 : length_m < 20 ? 1 : 0)}\u00a0m`;

/** @type {(place: { at: Point, geo?: Point | null }) => string} */
export const whereabouts = ({ at, geo }) =>
  geo ? degrees(geo) : `x ${at[0].toFixed(1)} m, y ${at[1].toFixed(1)} m`;
