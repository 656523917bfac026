import { ask, byId, degrees, make, pictureAddress } from "./common.js";
import { Pad } from "./pad.js";
import { Plan } from "./plan.js";

const PAGE_SIZE = 24;
const MARKS = { like: "More like this", dislike: "Not like this" };

const form = byId("query");
const collection = await ask("api/collection");
const plan = collection.is_map ? new Plan(() => search(page)) : null;
const pad = new Pad(collection.palette, useDrawing);
const marks = new Map();
let photo = null;
let answer = { results: [] };
let page = 0;
let searches = 0;

function setPhoto(file) {
  photo = file;
  marks.clear();
  const preview = byId("preview");
  URL.revokeObjectURL(preview.src);
  preview.hidden = true;
  preview.onload = () => (preview.hidden = photo === null);
  if (file) preview.src = URL.createObjectURL(file);
  else byId("file").value = "";
  plan?.localize(file);
}

function usePhoto(file) {
  if (!file) return;
  if (!file.size) return void (byId("error").textContent = `${file.name} is empty.`);
  pad.clear();
  setPhoto(file);
  search();
}

function useDrawing() {
  if (photo) setPhoto(null);
  if ("sketch" in collection.methods) form.elements.method.value = "sketch";
  explainMethod();
}

function explainMethod() {
  byId("method-help").textContent = collection.methods[form.elements.method.value];
}

async function search(atPage = 0) {
  const turn = ++searches;
  const parameters = new URLSearchParams([...new FormData(form)].filter(([, value]) => value));
  for (const [image, mark] of marks) parameters.append(mark, image);
  byId("error").textContent = "";
  byId("status").textContent = "Searching…";
  const body = photo ?? (await pad.picture());
  const found = await ask(`api/search?${parameters}`, { method: "POST", body }).catch((e) => e);
  if (turn !== searches) return;
  if (found instanceof Error) byId("error").textContent = `Cannot search: ${found.message}`;
  answer = found instanceof Error ? { results: [] } : found;
  showPage(atPage);
}

function showPage(number) {
  const { results, building, notes } = answer;
  const pages = Math.ceil(results.length / PAGE_SIZE);
  page = number;
  const shown = results.slice(page * PAGE_SIZE, (page + 1) * PAGE_SIZE);
  byId("results").start = page * PAGE_SIZE + 1;
  byId("results").replaceChildren(...shown.map(card));
  byId("previous").disabled = page === 0;
  byId("next").disabled = page + 1 >= pages;
  const count = `${results.length === collection.max_results ? "The first " : ""}${results.length}`;
  byId("status").textContent = [
    "building" in answer && `Building: ${building ?? "not known"}.`,
    notes,
    pages ? `${count} found, page ${page + 1} of ${pages}.` : "Nothing found.",
    marks.size && `${marks.size} marked.`,
  ].filter(Boolean).join(" ");
}

function turnPage(step) {
  showPage(page + step);
  byId("results-title").focus();
}

function card(hit) {
  const thumbnail = make("img", { src: pictureAddress("thumbnail", hit.image), alt: "" });
  const href = pictureAddress("original", hit.image);
  const facts = [
    hit.distance !== null && `Distance ${hit.distance.toPrecision(3)}`,
    !hit.image.startsWith(`${hit.label}/`) && hit.label,
    "latitude" in hit && degrees([hit.latitude, hit.longitude]),
    "distance_m" in hit && `${Math.round(hit.distance_m)} m away`,
    hit.landmarks && `Landmarks: ${hit.landmarks.join(", ")}`,
    hit.keywords,
    hit.notes,
  ];
  return make(
    "li",
    {},
    make("a", { href, target: "_blank" }, thumbnail, hit.image),
    ...facts.filter(Boolean).map((fact) => make("p", { className: "hint" }, fact)),
    make("div", { className: "row" }, ...buttons(hit.image)),
  );
}

function buttons(image) {
  const button = (text, onclick) =>
    make("button", { type: "button", ariaLabel: `${text}: ${image}`, onclick }, text);
  const toggles = Object.entries(MARKS).map(([mark, text]) =>
    button(text, () => {
      if (marks.get(image) === mark) marks.delete(image);
      else marks.set(image, mark);
      showMarks();
    }),
  );
  const showMarks = () =>
    Object.keys(MARKS).forEach((mark, i) => (toggles[i].ariaPressed = marks.get(image) === mark));
  showMarks();
  return plan ? [...toggles, button("Tag a landmark", () => plan.tagIn(image))] : toggles;
}

document.title = `${collection.name} – cbir_nav`;
byId("collection").textContent = `${collection.name}, ${collection.count} pictures`;
form.elements.method.append(...Object.keys(collection.methods).map((name) => new Option(name)));
form.elements.scoring.append(...collection.scorings.map((name) => new Option(name)));
form.elements.method.onchange = explainMethod;
form.onsubmit = (event) => {
  event.preventDefault();
  if (event.submitter === byId("again")) byId("results-title").focus();
  search();
};
form.onreset = () => {
  pad.clear();
  setPhoto(null);
  // The fields are cleared only after this event.
  setTimeout(() => {
    explainMethod();
    search();
  });
};
byId("file").onchange = (event) => usePhoto(event.target.files[0]);
document.ondragover = (event) => event.preventDefault();
document.ondrop = (event) => {
  event.preventDefault();
  usePhoto(event.dataTransfer.files[0]);
};
byId("previous").onclick = () => turnPage(-1);
byId("next").onclick = () => turnPage(1);
explainMethod();
await plan?.load().catch((error) => (byId("position").textContent = error.message));
search();
