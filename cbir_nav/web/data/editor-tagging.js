// Tagging: marks in one or two pictures, the spot that they give, and then its name.

import { byId } from "./common.js";
import { button, crops, input, kindName, metres, say, select } from "./editor-dom.js";
import { reveal } from "./editor-plan.js";
import { ask, cancelEdit, edit, onSave, preview } from "./editor-server.js";
import { go, openPicture, state, update, watch } from "./editor-state.js";
import { forget, keyOf, typedForm } from "./editor-typed.js";
import { byKeyboard, showPicture, startViewer } from "./editor-viewer.js";

/** @import { Click } from "./editor-types" */

export function startTagging() {
  select("tag-kind").append(...state.plan.kinds.map((kind) => new Option(kindName(kind), kind)));
  startViewer(addClick);
  const blank = { name: "", kind: state.plan.kinds[0], note: "" };
  const form = typedForm(
    "tag",
    () => "tag",
    () => blank,
  );
  onSave("tag", () => save(form.sending()));
  byId("tag-cancel").onclick = () => {
    cancelEdit();
    go(state.moving ? { page: "landmark", name: state.moving } : {});
  };
  watch(
    () => [state.page],
    () => state.page === "picture" || forget("tag"),
  );
  watch(() => [state.page, state.name, state.moving, state.draft], drawGuidance);
  watch(() => [state.draft.spot, state.draft.refusal], drawOutcome);
  if (state.draft.clicks) findSpot(state.draft.clicks); // From before a reload.
}

/** A click in the first picture moves the first mark, and one in any other is the second.
 * @param {Click} click */
function addClick(click) {
  const [first, second] = state.draft.clicks ?? [];
  const isFirst = !first || first.image === click.image;
  findSpot(isFirst ? [click, ...(second ? [second] : [])] : [first, click]);
}

/** @param {Click[]} clicks */
function findSpot(clicks) {
  update({ draft: { clicks }, status: "", error: "" });
  const [first, second] = clicks;
  if (first) preview("spot", "Looking for it in other pictures…", ask("spot", { first, second }));
}

/** @param {(key: string) => void} settle */
function save(settle) {
  const { clicks: [first, second] = [], spot, refusal } = state.draft;
  if (!spot) {
    const why =
      first && !refusal ? "wait until the spot is found" : "first click a spot that can be placed";
    update({ error: `Not saved: ${why}.`, status: "" });
    return;
  }
  /** @param {{ names: string[] }} stored */
  const next = ({ names }) => ({ page: "landmark", name: names[0], moving: "", draft: {} });
  const label = { name: input("tag-name").value, kind: select("tag-kind").value };
  if (state.moving) edit("landmarks/move", { name: state.moving, to: { first, second } }, next);
  else
    edit("landmarks", { first, second, ...label, note: input("tag-note").value }, (stored) => {
      settle(keyOf("landmark", stored.names[0]));
      return next(stored);
    });
}

function drawGuidance() {
  const { clicks = [], instead } = state.draft;
  byId("tag-label").hidden = input("tag-name").disabled = Boolean(state.moving);
  byId("picture-help").textContent = help(clicks);
  const buttons = clicks.map((click) =>
    button(
      () => findSpot(clicks.filter((other) => other !== click)),
      `Take back the mark in ${click.image}`,
    ),
  );
  if (instead && instead.image !== state.name) {
    const look = button(() => showPicture(instead.image), `Mark it in ${instead.image} too`);
    buttons.unshift(Object.assign(look, { className: "main" }));
  }
  byId("marks").replaceChildren(...buttons);
}

/** @param {Click[]} clicks */
function help(clicks) {
  if (!clicks.length)
    return `Click ${state.moving || "the landmark"}, best where it is near and to one side.`;
  if (clicks.some(({ image }) => image === state.name)) return "Click again to move the mark.";
  const ring = state.draft.instead?.image === state.name ? " It may be in the dashed ring." : "";
  return `Click the spot that you marked in ${clicks[0].image}.${ring}`;
}

function drawOutcome() {
  const { spot, refusal, clicks = [] } = state.draft;
  byId("confirming").replaceChildren(
    ...crops(spot?.sightings ?? [], ({ image }) => showPicture(image)),
  );
  if (spot) {
    const range = `${metres(spot.range_m)} from ${clicks[0].image}, to within ${metres(spot.error_m)}`;
    say("verdict", "good", `Found ${range}. Check that every ring is on the same thing.`);
  } else say("verdict", "bad", refusal ? `${refusal} ${advice()}` : "");
  const picture = openPicture();
  if (!picture || !(spot || refusal)) return;
  if (spot) reveal([picture.at, spot.at]);
  for (const id of spot ? ["tag", "outcome"] : ["outcome"])
    byId(id).scrollIntoView({ block: "nearest" });
  // A phone's keyboard would cover the pictures that are to be checked.
  if (spot && byKeyboard && byId("viewer").matches(":focus")) input("tag-name").focus();
}

function advice() {
  const { instead, clicks = [] } = state.draft;
  if (instead) return "A mark in a second picture may settle it.";
  if (clicks.length > 1) return "Put both marks on the very same point, or take one back.";
  return "Try a sharp detail of it, such as a handle or a corner, or another picture.";
}
