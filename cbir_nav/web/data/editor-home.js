// The panel's first page: what the map holds, a search of it, and the tasks.

import { byId, make } from "./common.js";
import { button, input, kindName, metres, onSubmit } from "./editor-dom.js";
import { distance } from "./editor-drawing.js";
import { centre, show } from "./editor-plan.js";
import { found, go, state, update, watch } from "./editor-state.js";
import * as symbols from "./editor-symbols.js";

/** @import { Landmark, Path, Pen, Picture, Point } from "./editor-types" */

const MOST_LISTED = 50;

export function startHome() {
  input("find").oninput = () => {
    update({ find: input("find").value });
    if (state.find.trim()) show(found(state.plan.landmarks).map(({ at }) => at));
  };
  onSubmit("finding", () => byId("lists").querySelector("button")?.click());
  byId("start-tag").onclick = () => go({ page: "picture", name: nearestPicture(centre()).name });
  byId("start-walk").onclick = () => go({ page: "walk" });
  byId("start-route").onclick = () => go({ page: "route" });
  watch(() => [state.plan, state.pictures, state.find], drawLists);
}

/** @param {Point} at */
export const nearestPicture = (at) =>
  state.pictures.reduce((a, b) => (distance(a.at, at) <= distance(b.at, at) ? a : b));

function drawLists() {
  const { plan, pictures, find } = state;
  const seeking = Boolean(find.trim());
  input("find").value = find;
  byId("tasks").hidden = seeking;
  const thin = pictures.filter((picture) => picture.thin);
  const lists = [
    ...list("Landmarks", found(plan.landmarks), landmarkRow, !seeking && "None yet."),
    ...list("Paths", found(plan.paths), pathRow, !seeking && "None yet. Routes follow only paths."),
    ...(seeking
      ? list("Pictures", found(pictures), pictureRow)
      : list("Thin coverage, where more pictures would help", thin, pictureRow)),
  ];
  byId("lists").replaceChildren(...(lists.length ? lists : [hint("Nothing has those words.")]));
}

/** @param {string} words */
const hint = (words) => make("p", { className: "hint" }, words);

/** @type {<T>(title: string, things: T[], row: (thing: T) => Node, ifNone?: string | false) => Node[]} */
function list(title, things, row, ifNone) {
  if (!things.length) return ifNone ? [make("h3", {}, title), hint(ifNone)] : [];
  const more = things.length - MOST_LISTED;
  return [
    make("h3", {}, `${title} (${things.length.toLocaleString("en")})`),
    make("ul", {}, ...things.slice(0, MOST_LISTED).map(row)),
    ...(more > 0 ? [hint(`And ${more.toLocaleString("en")} more: type a name to find one.`)] : []),
  ];
}

/** @type {(page: string, name: string, places: Point[], draw: (pen: Pen) => void, ...details: string[]) => Node} */
function row(page, name, places, draw, ...details) {
  const open = () => {
    go({ page, name, find: "" });
    queueMicrotask(() => show(places));
  };
  const lines = details.filter(Boolean).map((detail) => make("small", {}, detail));
  return make("li", {}, button(open, symbols.icon(draw), make("span", {}, name, ...lines)));
}

/** @param {Landmark} mark */
const landmarkRow = ({ name, at, kind, note, aligned }) =>
  row(
    "landmark",
    name,
    [at],
    (pen) => symbols.landmark(pen, [0, 0], kind),
    kindName(kind) + (aligned ? "" : ", placed roughly"),
    note,
  );

/** @param {Path} path */
const pathRow = ({ name, points, length_m, aligned }) =>
  row(
    "path",
    name,
    points,
    (pen) => symbols.pathLine(pen, symbols.DASH, aligned),
    metres(length_m),
  );

/** @param {Picture} picture */
const pictureRow = (picture) =>
  row("picture", picture.name, [picture.at], (pen) => symbols.picture(pen, [0, 0], picture));
