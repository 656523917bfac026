// The open picture, in which a click or the keyboard chooses a point.

import { byId } from "./common.js";
import { go, openPicture, state, watch } from "./editor-state.js";

/** @import { Click } from "./editor-types" */

const ARROWS = new Map([
  ["ArrowLeft", [-1, 0]],
  ["ArrowRight", [1, 0]],
  ["ArrowUp", [0, -1]],
  ["ArrowDown", [0, 1]],
]);
const STEP = 0.05;
const FINE_STEP = 0.005;

let cursor = { across: 0.5, down: 0.5 };

/** Whether the last point was chosen by keyboard. */
export let byKeyboard = false;

/** @param {(click: Click) => void} onChoice */
export function startViewer(onChoice) {
  const shown = byId("shown", HTMLImageElement);
  shown.onload = () => {
    shown.style.setProperty("--aspect", `${shown.naturalWidth / shown.naturalHeight}`);
    shown.style.visibility = "";
  };
  shown.onclick = ({ clientX, clientY }) => {
    const { x, y, width, height } = shown.getBoundingClientRect();
    byKeyboard = false;
    moveCursor((clientX - x) / width, (clientY - y) / height);
    onChoice({ image: state.name, ...cursor });
  };
  byId("viewer").onkeydown = (event) => {
    byKeyboard = true;
    const [way, step] = [ARROWS.get(event.key), event.shiftKey ? FINE_STEP : STEP];
    if (way) {
      moveCursor(cursor.across + step * way[0], cursor.down + step * way[1]);
      byId("cursor").scrollIntoView({ block: "nearest", inline: "nearest" });
    } else if (event.key === "Enter" || event.key === " ")
      onChoice({ image: state.name, ...cursor });
    else return;
    event.preventDefault();
  };
  byId("enlarge").onclick = enlarge;
  byId("earlier").onclick = () => step(-1);
  byId("later").onclick = () => step(1);
  watch(() => [state.page, state.name, state.pictures], drawPicture);
  watch(() => [state.name, state.draft], drawRings);
}

/** Opens a picture, and keeps what has been marked in others. @param {string} name */
export function showPicture(name) {
  const tagging = state.page === "picture";
  go({ page: "picture", name, ...(tagging && { moving: state.moving, draft: state.draft }) });
}

/** @param {number} by */
function step(by) {
  const { pictures } = state;
  const next = pictures.findIndex(({ name }) => name === state.name) + by;
  showPicture(pictures[(next + pictures.length) % pictures.length].name);
}

function enlarge() {
  const viewer = byId("viewer");
  byId("enlarge").ariaPressed = `${viewer.classList.toggle("enlarged")}`;
  viewer.scrollTo(
    cursor.across * viewer.scrollWidth - viewer.clientWidth / 2,
    cursor.down * viewer.scrollHeight - viewer.clientHeight / 2,
  );
}

function drawPicture() {
  const picture = openPicture();
  if (!picture) return;
  const { name, heading_deg, thin, submap } = picture;
  const shown = byId("shown", HTMLImageElement);
  byId("picture-title").textContent = name;
  if (shown.alt !== name) {
    shown.style.visibility = "hidden"; // The last picture must not take a click meant for this one.
    Object.assign(shown, { src: `api/picture?${new URLSearchParams({ image: name })}`, alt: name });
  }
  const facts = [
    state.plan.origin && `Facing ${heading_deg}°.`,
    state.plan.submaps > 1 && `Submap ${submap + 1}.`,
    thin && "Thin coverage: more pictures here would help.",
  ];
  byId("picture-facts").textContent = facts.filter(Boolean).join(" ");
}

function drawRings() {
  const { clicks = [], spot, instead } = state.draft;
  const marked = [...clicks, ...(spot?.sightings ?? [])].find(({ image }) => image === state.name);
  const suggested = instead?.image === state.name ? instead : undefined;
  place("marked", marked);
  place("suggested", suggested);
  const { across, down } = marked ?? suggested ?? { across: 0.5, down: 0.5 };
  moveCursor(across, down);
}

/** @type {(across: number, down: number) => void} */
function moveCursor(across, down) {
  [across, down] = [across, down].map((share) => Math.max(0, Math.min(share, 1)));
  cursor = { across, down };
  place("cursor", cursor);
  byId("cursor-place").textContent =
    `${(100 * across).toFixed(1)}% across, ${(100 * down).toFixed(1)}% down`;
}

/** @type {(id: string, at?: { across: number, down: number }) => void} */
function place(id, at) {
  byId(id).hidden = !at;
  if (at) Object.assign(byId(id).style, { left: `${100 * at.across}%`, top: `${100 * at.down}%` });
}
