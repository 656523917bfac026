// Paths: marking a new one, and renaming, cutting, joining or removing one.

import { byId, make } from "./common.js";
import { input, metres, onSubmit, say, select, sentence } from "./editor-dom.js";
import { distance, distanceToLine } from "./editor-drawing.js";
import { REACH } from "./editor-plan.js";
import { ask, cancelEdit, edit, onSave, preview } from "./editor-server.js";
import { go, openPath, state, update, watch } from "./editor-state.js";
import { forget, keyOf, typedForm } from "./editor-typed.js";

/** @import { Path } from "./editor-types" */
/** @import { PlanClick } from "./editor-plan.js" */

const MOST_WARNINGS = 6;

/** @param {{ names: string[] }} stored */
const openStored = ({ names }) => ({ page: "path", name: names[0], draft: {} });

/** @type {(form: ReturnType<typeof typedForm>, address: string, body: object) => void} */
function saveNamed(form, address, body) {
  const settle = form.sending();
  edit(address, body, (stored) => {
    settle(keyOf("path", stored.names[0]));
    return openStored(stored);
  });
}

export function startPaths() {
  const walking = typedForm(
    "walking",
    () => "walk",
    () => ({ name: "" }),
  );
  const renaming = typedForm(
    "rename",
    () => keyOf("path", state.name),
    () => openPath() && { name: state.name },
  );
  for (const id of ["walk-first", "walk-last"]) {
    input(id).onchange = () => chooseEnds([input("walk-first").value, input("walk-last").value]);
  }
  onSave("walking", () => {
    const [first, last] = state.draft.ends ?? [];
    saveNamed(walking, "paths", { first, last, name: input("walk-name").value });
  });
  byId("walk-cancel").onclick = () => {
    cancelEdit();
    go({});
  };
  onSave("rename", () =>
    saveNamed(renaming, "paths/edit", { name: state.name, new_name: input("path-name").value }),
  );
  onSubmit("join", () =>
    edit("paths/join", { name: state.name, other: select("join-other").value }, openStored),
  );
  byId("start-cut").onclick = () => {
    update({ draft: { tool: "cut" }, status: "", error: "" });
    byId("plan").focus();
  };
  byId("cut-save").onclick = () =>
    edit("paths/cut", { name: state.name, places: state.draft.places }, openStored);
  byId("remove-path").onclick = () => {
    const { name } = state;
    edit("paths/remove", { name }, () => {
      forget(keyOf("path", name));
      return { page: "home", name: "" };
    });
  };
  watch(
    () => [state.page],
    () => state.page === "walk" || forget("walk"),
  );
  watch(
    () => [state.page, state.name],
    () => select("join-other").replaceChildren(),
  );
  watch(() => [state.draft.ends], drawEnds);
  watch(() => [state.draft], drawWalk);
  watch(() => [state.draft], drawCut);
  watch(() => [openPath()], drawPath);
}

/** The first click is the path's start and the second its end; a third begins anew.
 * @param {PlanClick} click */
export function clickWalk({ nearest }) {
  const [name, [first, last] = []] = [nearest("picture")?.name, state.draft.ends];
  if (name) chooseEnds(first && !last ? [first, name] : [name, ""]);
}

/** @param {string[]} ends */
function chooseEnds(ends) {
  const [first, last] = ends;
  update({ draft: { ends }, error: "" });
  if (first && last)
    preview("preview", "Following the pictures…", ask("paths/preview", { first, last }));
}

/** @param {PlanClick} click */
export function clickCut({ at, pixelsPerMetre }) {
  if (distanceToLine(at, openPath()?.points ?? []) * pixelsPerMetre > REACH) return;
  const places = state.draft.places?.length === 1 ? [...state.draft.places, at] : [at];
  update({ draft: { tool: "cut", places }, error: "" });
  preview("preview", "", ask("paths/cut/preview", { name: state.name, places }));
}

function drawEnds() {
  [input("walk-first").value, input("walk-last").value] = state.draft.ends ?? ["", ""];
}

function drawWalk() {
  const { preview: walk, refusal } = state.draft;
  /** @type {(className: string, words: string) => HTMLElement} */
  const note = (className, words) => make("p", { className }, sentence(words));
  const notes = refusal ? [note("bad", refusal)] : [];
  if (walk) {
    const parts = walk.lines.length > 1 ? `, in ${walk.lines.length} parts` : "";
    const more = walk.warnings.length - MOST_WARNINGS;
    const warnings = [
      ...walk.warnings.slice(0, MOST_WARNINGS),
      ...(more > 0 ? [`and ${more} more`] : []),
    ];
    notes.push(note("good", `${metres(walk.length_m)} of path${parts}`));
    notes.push(...warnings.map((words) => note("warning", words)));
  }
  byId("walk-outcome").replaceChildren(...notes);
  if (notes.length) byId("walk-outcome").scrollIntoView({ block: "nearest" });
}

function drawCut() {
  const { tool, preview: cut, refusal, places = [] } = state.draft;
  byId("cutting").hidden = tool !== "cut";
  byId("path-rest").hidden = tool === "cut";
  byId("cut-save", HTMLButtonElement).disabled = !cut;
  const wider =
    places.length === 1 ? " A second click cuts out all that lies between the two." : "";
  if (refusal) say("cut-help", "bad", refusal);
  else if (cut) {
    const words = [`${metres(cut.length_m)} will be cut out`, ...cut.warnings].join(". ");
    say("cut-help", "warning", `${words}.${wider}`);
  } else say("cut-help", "", "Click the path where it is to be cut.");
}

function drawPath() {
  const path = openPath();
  if (!path) return;
  byId("path-title").textContent = path.name;
  const origin = path.aligned ? "walked in this map" : "imported, so only roughly in place";
  byId("path-facts").textContent = `${metres(path.length_m)} long, ${origin}.`;
  const others = state.plan.paths
    .filter((other) => other !== path)
    .map((other) => ({ name: other.name, gap_m: endGap(path, other) }))
    .sort((a, b) => a.gap_m - b.gap_m);
  byId("join").hidden = !others.length;
  const chosen = select("join-other").value;
  select("join-other").replaceChildren(
    ...others.map(
      ({ name, gap_m }) =>
        new Option(`${name} (${metres(gap_m)} away)`, name, false, name === chosen),
    ),
  );
}

/** @type {(one: Path, other: Path) => number} */
function endGap(one, other) {
  const [own, theirs] = [one, other].map(({ points }) => [points[0], points[points.length - 1]]);
  return Math.min(...own.flatMap((a) => theirs.map((b) => distance(a, b))));
}
