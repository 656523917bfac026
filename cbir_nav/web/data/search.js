// The search page. Each action makes a new state with `go`, and the page is drawn from that.

import { ask, byId, reasonOf } from "./common.js";
import { Pad } from "./pad.js";
import { Answers } from "./search-answers.js";
import { explainMethod, field, readFields, setUpForm, showForm, unfold } from "./search-form.js";
import { keepPhoto } from "./search-photos.js";
import { paging, Results } from "./search-results.js";
import { showSource } from "./search-source.js";
import * as states from "./search-state.js";
import { showStatus } from "./search-status.js";

/** @import { Collection } from "./search-answers.js" */
/** @import { Mark, State } from "./search-state.js" */
/** @import { Upload } from "./search-status.js" */
/** @import { Stroke } from "./strokes.js" */

/** @type {Collection} */
const collection = await ask("api/collection").catch((error) => {
  byId("error").textContent = `Cannot search: ${reasonOf(error)}`;
  throw error;
});
const answers = new Answers(collection, showAnswer);
const pad = new Pad(collection.palette, useStrokes);
const results = new Results({ view, searchBy, mark });
let state = states.stateFromHash(location.hash);
/** @type {Upload | null} */
let upload = null;

/**
 * @param {State} next
 * @param {{replace?: boolean}} how A small step replaces the last one in the browser's history.
 */
function go(next, { replace = false } = {}) {
  const hash = states.hashOf(next);
  if (hash !== states.hashOf(state)) {
    history[replace ? "replaceState" : "pushState"]({ viewed: next.viewed }, "", hash);
  }
  if (upload?.refusal || next.source !== state.source) upload = null;
  state = next;
  show();
}

function restore() {
  state = states.stateFromHash(location.hash);
  upload = null;
  unfold(state);
  show();
}

function show() {
  showForm(state);
  showSource(state);
  pad.show(state.strokes);
  showAnswer();
}

function showAnswer() {
  const answer = answers.to(state);
  explainMethod(state, answer, collection);
  results.show(state, answer);
  showStatus(state, answer, collection, upload);
}

function goToResults() {
  byId("results-title").focus({ preventScroll: true });
  byId("answer").scrollIntoView();
}

/** Scrolls only where the results are under the form, and not beside it. */
function revealResults() {
  if (byId("answer").offsetTop > byId("query").offsetTop) goToResults();
}

/** @param {File | undefined} file */
async function useFile(file) {
  if (!file) return;
  /** @type {Upload} */
  const reading = { name: file.name };
  if (state.viewed) go({ ...state, viewed: "" }, { replace: true });
  upload = reading;
  showAnswer();
  try {
    const id = await keepPhoto(file);
    if (upload !== reading) return;
    go(states.withSource({ ...state, fields: readFields() }, { kind: "photo", id }));
    revealResults();
  } catch (error) {
    reading.refusal = reasonOf(error);
    showAnswer();
  }
}

/** @param {Stroke[]} strokes */
function useStrokes(strokes) {
  const next = states.withStrokes({ ...state, fields: readFields() }, strokes);
  const continues = state.source?.kind === "drawing" && next.source?.kind === "drawing";
  upload = null;
  go(next, { replace: continues && !states.allMarks(state).size });
}

function useFields() {
  go(states.withFields(state, readFields()));
}

/** @param {string} image */
function searchBy(image) {
  go(states.withSource(state, { kind: "image", id: image }), { replace: Boolean(state.viewed) });
  goToResults();
}

/**
 * The list of marks grows above the cards, so the page is scrolled to keep them where they were.
 * @param {string} image
 * @param {Mark | null} kind
 */
function mark(image, kind) {
  const searchesAgain = !kind && state.marks.has(image);
  const fromList = byId("marks").contains(document.activeElement);
  const top = () => byId("results").getBoundingClientRect().top;
  const before = top();
  go(states.withMark(state, image, kind), { replace: !searchesAgain });
  if (searchesAgain || fromList) goToResults();
  else scrollBy(0, top() - before);
}

/** @param {string} image */
function view(image) {
  go({ ...state, viewed: image });
}

function closeViewer() {
  if (history.state?.viewed) history.back();
  else go({ ...state, viewed: "" }, { replace: true });
}

/** @param {number} step */
function turnPage(step) {
  const answer = answers.to(state);
  if (answer) go({ ...state, page: paging(state, answer).page + step });
  goToResults();
}

document.title = `${collection.name} – cbir_nav`;
byId("collection").textContent =
  `${collection.name}, ${collection.count.toLocaleString("en")} pictures`;
byId("map-link").hidden = byId("on-plan").hidden = !collection.is_map;
setUpForm(collection);

for (const name of states.FIELD_NAMES) field(name).onchange = useFields;
field("keywords").oninput = () => field("keywords").value || useFields();
byId("query").onsubmit = (event) => {
  event.preventDefault();
  answers.forget();
  go(states.withMarksUsed(states.withFields(state, readFields())));
  revealResults();
};
byId("again").onclick = () => {
  go(states.withMarksUsed(state));
  goToResults();
};
byId("restart").onclick = () => {
  upload = null;
  go(states.stateFromHash(""));
};
byId("remove").onclick = () => {
  go(states.withSource(state, null));
  goToResults();
};
byId("use-drawing").onclick = () => {
  go(states.withSource(state, states.DRAWING));
  byId("pad").focus();
};

const chooser = byId("file", HTMLInputElement);
byId("choose").onclick = () => chooser.click();
chooser.onchange = () => {
  useFile(chooser.files?.[0]);
  chooser.value = ""; // So that the same file can be chosen again.
};
document.ondragover = (event) => event.preventDefault();
document.ondrop = (event) => {
  if (!event.dataTransfer?.files.length && event.target instanceof HTMLInputElement) return;
  event.preventDefault();
  useFile(event.dataTransfer?.files[0]);
};

byId("skip").onclick = byId("jump").onclick = goToResults;
byId("previous").onclick = () => turnPage(-1);
byId("next").onclick = () => turnPage(1);
byId("use-viewed").onclick = () => searchBy(state.viewed);
byId("close").onclick = () => byId("viewer", HTMLDialogElement).close();
byId("viewer").onclose = () => state.viewed && closeViewer();
window.onpopstate = restore;
restore();
