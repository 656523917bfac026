// One landmark: the pictures that show it, and changing, moving or removing it.

import { byId, make } from "./common.js";
import { crops, kindName, metres, select, whereabouts } from "./editor-dom.js";
import { nearestPicture } from "./editor-home.js";
import { ask, edit, onSave, report } from "./editor-server.js";
import { go, openLandmark, state, update, watch } from "./editor-state.js";
import { forget, keyOf, typedForm } from "./editor-typed.js";

/** @import { Click, Landmark } from "./editor-types" */

export function startLandmark() {
  select("landmark-kind").append(...state.plan.kinds.map((k) => new Option(kindName(k), k)));
  const form = typedForm("relabel", () => keyOf("landmark", state.name), storedLabel);
  onSave("relabel", () => relabel(form));
  byId("retag").onclick = retag;
  byId("shift").onclick = () => {
    update({ draft: { tool: "shift" }, status: "", error: "" });
    byId("plan").focus();
  };
  byId("shift-save").onclick = () =>
    edit("landmarks/move", { name: state.name, to: state.draft.places?.[0] }, () => ({
      draft: {},
    }));
  byId("route-here").onclick = () => go({ page: "route", name: state.name });
  byId("remove-landmark").onclick = remove;
  watch(() => [JSON.stringify(openLandmark())], drawLandmark);
  watch(() => [`${openLandmark()?.at}`, state.pictures], findSightings);
  watch(() => [state.sightings], drawSightings);
  watch(() => [state.draft], drawDraft);
}

function storedLabel() {
  const mark = openLandmark();
  return mark && { name: mark.name, kind: mark.kind, note: mark.note };
}

/** @param {ReturnType<typeof typedForm>} form */
function relabel(form) {
  const [changes, settle] = [form.changes(), form.sending()];
  if (!Object.keys(changes).length) update({ status: "Nothing was changed.", error: "" });
  else
    edit(
      "landmarks/edit",
      { ...changes, name: state.name, new_name: changes.name },
      ({ names }) => {
        settle(keyOf("landmark", names[0]));
        return { name: names[0] };
      },
    );
}

function remove() {
  const { name } = state;
  edit("landmarks/remove", { name }, () => {
    forget(keyOf("landmark", name));
    return { page: "home", name: "", draft: {} };
  });
}

function retag() {
  const at = openLandmark()?.at;
  if (!at) return;
  const name = state.sightings?.[0]?.image ?? nearestPicture(at).name;
  go({ page: "picture", name, moving: state.name });
}

async function findSightings() {
  const mark = openLandmark();
  update({ sightings: null });
  if (!mark) return;
  const query = new URLSearchParams({ landmark: mark.name });
  const sightings = await ask(`sightings?${query}`).catch(report);
  if (sightings && `${mark.at}` === `${openLandmark()?.at}`) update({ sightings });
}

function drawLandmark() {
  const mark = openLandmark();
  if (!mark) return;
  byId("landmark-title").textContent = mark.name;
  byId("landmark-facts").textContent = facts(mark);
}

/** @param {Landmark} mark */
function facts(mark) {
  const rough = mark.aligned ? "" : " No picture confirms its place: move it in a picture.";
  return `${kindName(mark.kind)} at ${whereabouts(mark)}, to within ${metres(mark.error_m)}.${rough}`;
}

function drawDraft() {
  const { tool, places } = state.draft;
  byId("shifting").hidden = tool !== "shift";
  byId("landmark-rest").hidden = tool === "shift";
  byId("shift-save", HTMLButtonElement).disabled = !places;
}

function drawSightings() {
  const { sightings } = state;
  /** @param {Click} instead */
  const open = (instead) => go({ page: "picture", name: instead.image, draft: { instead } });
  const none = make("li", { className: "hint" }, "No picture within 200 m looks towards it.");
  byId("sightings").replaceChildren(
    ...(sightings?.length === 0 ? [none] : crops(sightings ?? [], open)),
  );
}
