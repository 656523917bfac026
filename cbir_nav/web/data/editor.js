// The map editor: starts its parts, and draws what they share.

import { byId } from "./common.js";
import { say } from "./editor-dom.js";
import { startHome } from "./editor-home.js";
import { startLandmark } from "./editor-landmark.js";
import { startLegend } from "./editor-legend.js";
import { clickCut, clickWalk, startPaths } from "./editor-paths.js";
import { startPhoto } from "./editor-photo.js";
import { reveal, startPlan } from "./editor-plan.js";
import { clickRoute, startRoute } from "./editor-route.js";
import { cancelEdit, edit, follow, news, report, working } from "./editor-server.js";
import {
  amend,
  go,
  openLandmark,
  openPath,
  openPicture,
  state,
  update,
  watch,
} from "./editor-state.js";
import { startTagging } from "./editor-tagging.js";
import { showPicture } from "./editor-viewer.js";

/** @import { PlanClick } from "./editor-plan.js" */

const VERBS = /** @type {const} */ ([
  ["undo", "Undone"],
  ["redo", "Redone"],
]);

const DOUBLE_CLICK_MS = 800;
const DOUBLE_CLICK_PIXELS = 4;

watch(() => [state.busy, state.status, state.error], drawMessages);
await working("Reading the map…", news()).then((read) => {
  update(read);
  start();
}, report);

function start() {
  watch(() => [state.page, state.name, state.plan, state.pictures], leaveWhatIsGone);
  watch(() => [state.page], drawPage);
  watch(() => [state.plan], drawHeader);
  startLegend();
  startPlan(clickPlan);
  startHome();
  startTagging();
  startLandmark();
  startPaths();
  startRoute();
  startPhoto();
  watch(() => [state.page, state.name], attend);
  for (const close of document.querySelectorAll(".close"))
    close.addEventListener("click", () => go({}));
  for (const cancel of document.querySelectorAll(".drop-draft"))
    cancel.addEventListener("click", dropDraft);
  for (const [verb, past] of VERBS) {
    byId(verb).onclick = () =>
      edit(`history/${verb}`, { number: state.plan[verb]?.number }, ({ label, names }) => ({
        status: `${past}: ${label}.`,
        ...((openLandmark() ?? openPath()) && { name: names[0] ?? "", draft: {} }),
      }));
  }
  addEventListener("keydown", pressKey);
  guardDoubleClicks();
  const origin = `${state.plan.origin}`; // Leaflet cannot change its projection, as a new build needs.
  watch(
    () => [state.plan],
    () => origin === `${state.plan.origin}` || location.reload(),
  );
  follow();
}

/** @param {PlanClick} click */
function clickPlan(click) {
  const [{ page, draft }, target] = [state, click.nearest()];
  if (draft.tool === "shift") amend({ places: [click.at] });
  else if (draft.tool === "cut") clickCut(click);
  else if (page === "walk") clickWalk(click);
  else if (page === "route") clickRoute(click);
  else if (target?.page === "picture") showPicture(target.name);
  // A stray click must not throw away the marks of a tag.
  else if (target && !draft.clicks?.length) go({ page: target.page, name: target.name });
}

/** @param {KeyboardEvent} event */
function pressKey(event) {
  if (byId("question", HTMLDialogElement).open) return;
  const inField =
    event.target instanceof Element && event.target.matches("#panel :is(input, select)");
  if (event.key === "Escape" && state.page !== "home") {
    if (inField) return byId(`${state.page}-title`).focus({ preventScroll: true });
    cancelEdit();
    if (state.draft.tool) dropDraft();
    else go({});
  }
  const isUndo = (event.ctrlKey || event.metaKey) && event.key.toLowerCase() === "z";
  if (isUndo && !(event.target instanceof HTMLInputElement))
    byId(event.shiftKey ? "redo" : "undo").click();
}

/** The second half of a double click must not press a button that has taken the first one's place. */
function guardDoubleClicks() {
  /** @type {{ button: Element | null, event: MouseEvent } | undefined} */
  let last;
  /** @param {MouseEvent} event */
  const guard = (event) => {
    if (!event.detail || !(event.target instanceof Element)) return; // Not by a pointer.
    const button = event.target.closest("button");
    const isSecond =
      last?.button &&
      last.button !== button &&
      (event.detail > 1 || event.timeStamp - last.event.timeStamp < DOUBLE_CLICK_MS) &&
      Math.hypot(event.x - last.event.x, event.y - last.event.y) <= DOUBLE_CLICK_PIXELS;
    if (isSecond) {
      event.preventDefault();
      event.stopPropagation();
    } else last = { button, event };
  };
  addEventListener("click", guard, { capture: true });
}

function dropDraft() {
  cancelEdit();
  update({ draft: {}, error: "" });
  byId(`${state.page}-title`).focus();
}

function drawMessages() {
  say("status", state.busy ? "busy" : "", state.busy || state.status);
  say("error", "", state.error);
}

function drawHeader() {
  document.title = `${state.plan.name}: map editor`;
  byId("map-name").textContent = state.plan.name;
  for (const [verb] of VERBS) {
    const step = state.plan[verb];
    Object.assign(byId(verb), { disabled: !step, title: step?.label ?? "" });
  }
}

/** An address, or another writer, may leave the panel on something that the map does not hold. */
function leaveWhatIsGone() {
  const { page, name } = state;
  if (["home", "walk", "route"].includes(page) || openPicture() || openLandmark() || openPath())
    return;
  const error = name && `The map has no ${page} named ${name}.`;
  update({ page: "home", name: "", moving: "", draft: {}, error });
}

function drawPage() {
  document.body.dataset.page = state.page;
  for (const section of byId("panel").querySelectorAll("section"))
    section.hidden = section.id !== state.page;
}

/** Brings the focus, the panel and the plan to what has been opened. */
function attend() {
  const at = (openPicture() ?? openLandmark())?.at;
  if (at) reveal([at]);
  byId("panel").scrollTo(0, 0);
  if (byId(state.page).querySelector(":is(#earlier, #later, #route-to):focus")) return;
  byId(state.page === "picture" ? "viewer" : `${state.page}-title`).focus({ preventScroll: true });
}
