// A route to a landmark, with what guidance would say along it.

import { byId, make } from "./common.js";
import { button, metres, say, select } from "./editor-dom.js";
import { reveal, show } from "./editor-plan.js";
import { ask, preview } from "./editor-server.js";
import { state, update, watch } from "./editor-state.js";

/** @import { Point, Route } from "./editor-types" */
/** @import { PlanClick } from "./editor-plan.js" */

export function startRoute() {
  select("route-from").onchange = () => update({ from: select("route-from").value });
  select("route-to").onchange = () => update({ name: select("route-to").value });
  watch(() => [state.page, state.from, state.name, state.plan], findRoute);
  watch(() => [state.page, state.draft.route, state.draft.refusal], drawRoute);
}

/** @param {PlanClick} click */
export function clickRoute({ at, nearest }) {
  update({ from: nearest("landmark")?.name ?? at.map((value) => value.toFixed(2)).join(",") });
}

/** @returns {Point | undefined} */
function start() {
  const [x, y] = state.from.split(",").map(Number);
  const landmark = state.plan.landmarks.find(({ name }) => name === state.from);
  return landmark?.at ?? (Number.isFinite(x + y) ? [x, y] : undefined);
}

function findRoute() {
  if (state.page !== "route") return;
  const [names, from] = [state.plan.landmarks.map(({ name }) => name), start()];
  const options = () => [new Option("Choose…", ""), ...names.map((name) => new Option(name, name))];
  const clicked = from && !names.includes(state.from);
  select("route-from").replaceChildren(
    ...options(),
    ...(clicked ? [new Option("Clicked place", state.from)] : []),
  );
  select("route-to").replaceChildren(...options());
  [select("route-from").value, select("route-to").value] = [state.from, state.name];
  update({ draft: { places: from ? [from] : [] } });
  if (from && state.name)
    preview("route", "Walking the route…", ask("route", { start: from, to: state.name }));
}

function drawRoute() {
  const { route, refusal } = state.draft;
  const rows = route?.phrases.map(({ text, along_m, at }, index) => {
    const words = make(
      "span",
      {},
      `“${text}”`,
      make("small", {}, along_m ? `After ${metres(along_m)}` : "At the start"),
    );
    return make(
      "li",
      {},
      button(() => show([at]), make("b", {}, `${index + 1}`), words),
    );
  });
  byId("phrases").replaceChildren(...(rows ?? []));
  if (route) reveal([route.start, ...route.points, route.goal]);
  if (refusal) say("route-outcome", "bad", refusal);
  else if (!state.plan.landmarks.length)
    say("route-outcome", "warning", "A route leads to a landmark: tag one first.");
  else if (!route) say("route-outcome", "", "");
  else if (route.points.length)
    say(
      "route-outcome",
      route.leaves_paths ? "warning" : "good",
      `${inWords(route)} Guidance would say:`,
    );
  else
    say(
      "route-outcome",
      "bad",
      "No path leads there: mark or join paths. Guidance would only say:",
    );
}

/** @param {Route} route */
function inWords({ length_m, pathless_m: [first_m, last_m], leaves_paths }) {
  const ends = `${metres(first_m)} at the start and ${metres(last_m)} at the end`;
  if (!leaves_paths) return `A route of ${metres(length_m)}, of which ${ends} follow no path.`;
  return (
    `Warning: ${ends} follow no path, in a route of ${metres(length_m)}. ` +
    "A road, or a stretch that was cut out, may lie there: check the dashed line."
  );
}
