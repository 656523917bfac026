// What the plan's symbols mean.

import { byId, make } from "./common.js";
import { kindName } from "./editor-dom.js";
import { state, watch } from "./editor-state.js";
import * as symbols from "./editor-symbols.js";

/** @import { Pen } from "./editor-types" */

const { COLOURS, DASH } = symbols;

export function startLegend() {
  byId("legend", HTMLDetailsElement).open = matchMedia("(min-width: 70rem)").matches;
  byId("north").textContent = state.plan.origin ? "North is up." : "No GPS: x is right, y is up.";
  watch(
    () => [state.plan.submaps],
    () => byId("legend-list").replaceChildren(...entries()),
  );
}

/** @type {(words: string, draw: (pen: Pen) => void) => HTMLElement} */
const entry = (words, draw) => make("li", {}, symbols.icon(draw), words);

/** @type {(words: string, submap: number, thin?: boolean) => HTMLElement} */
const pictureEntry = (words, submap, thin = false) =>
  entry(words, (pen) => symbols.picture(pen, [0, 0], { heading_deg: 45, submap, thin }));

function entries() {
  const { submaps, kinds } = state.plan;
  const colours = COLOURS.submaps.length;
  const pieces = COLOURS.submaps.slice(0, submaps > 1 ? submaps : 0).map((_, submap) => {
    const more = submap + colours < submaps ? `, ${submap + colours + 1}…` : "";
    return pictureEntry(`Submap ${submap + 1}${more}`, submap);
  });
  return [
    pictureEntry("Picture and its direction", 0),
    ...pieces,
    pictureEntry("Thin coverage", 0, true),
    entry("Map point", (pen) => symbols.disc(pen, [0, 0], 1.5, COLOURS.point)),
    entry("Walked path", (pen) => symbols.pathLine(pen, DASH, true)),
    entry("Imported path", (pen) => symbols.pathLine(pen, DASH, false)),
    ...kinds.map((kind) => entry(kindName(kind), (pen) => symbols.landmark(pen, [0, 0], kind))),
    entry("Route", (pen) => symbols.line(pen, DASH, COLOURS.route, 7)),
    entry("Your photo", (pen) => symbols.camera(pen, [-6, 0], 90, 17)),
    entry("Not yet saved", (pen) => symbols.pin(pen, [0, 0])),
  ];
}
