// The state as a picture of the map from above.

import { Room } from "./editor-labels.js";
import { found, openLandmark, openPath, openPicture, state } from "./editor-state.js";
import * as symbols from "./editor-symbols.js";

/** @import { Box, Landmark, Picture, Point, Sheet, Target } from "./editor-types" */

const { COLOURS, disc, line } = symbols;
const CELL = 13; // Of the pictures in a square of so many pixels, one is drawn.
const MOST_NAMED_PICTURES = 150;
const MOST_NAMED_LANDMARKS = 80;
const LONGEST_NAME = 26;

/**
 * Draws it all, and gives what can be clicked.
 * @type {(sheet: Sheet) => Target[]}
 */
export function draw(sheet) {
  const room = new Room(sheet.size, sheet.covered);
  const pictures = thinned(sheet);
  Object.assign(sheet.pen, { textBaseline: "middle", fillStyle: COLOURS.point });
  for (const point of state.points) sheet.pen.fillRect(...sheet.pixel(point), 1.5, 1.5);
  const paths = drawPaths(sheet);
  const arrows = drawPictures(sheet, pictures);
  drawPreviews(sheet);
  drawPlaces(sheet, room);
  const landmarks = drawLandmarks(sheet, room, pictures);
  if (pictures.length <= MOST_NAMED_PICTURES) {
    for (const { name, at } of pictures) write(sheet, room, at, name, "#39465a");
  }
  return [...landmarks, ...arrows, ...paths];
}

/** @type {(sheet: Sheet, at: Point) => boolean} */
const inView = ({ corners: [low, high] }, at) =>
  at[0] >= low[0] && at[0] <= high[0] && at[1] >= low[1] && at[1] <= high[1];

/** @type {(a: Point, b: Point) => number} */
export const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);

/** The pictures in view, no more than can be told apart. A thin one wins. @param {Sheet} sheet */
function thinned(sheet) {
  // A power of two, so that the same pictures stay while the plan moves.
  const cell_m = 2 ** Math.round(Math.log2(CELL / sheet.pixelsPerMetre));
  const [west, south] = sheet.corners[0].map((value) => Math.floor(value / cell_m));
  /** @type {Map<number, Picture>} */
  const cells = new Map();
  for (const picture of state.pictures) {
    const { at, thin } = picture;
    if (!inView(sheet, at)) continue;
    const key = (Math.floor(at[0] / cell_m) - west) * 4096 + Math.floor(at[1] / cell_m) - south;
    if (thin || !cells.has(key)) cells.set(key, picture);
  }
  return [...cells.values()];
}

/** @type {(sheet: Sheet, pictures: Picture[]) => Target[]} */
function drawPictures({ pen, pixel }, pictures) {
  const open = openPicture();
  if (open) {
    symbols.camera(pen, pixel(open.at), open.heading_deg, 70, "#e0a800");
    disc(pen, pixel(open.at), 13, COLOURS.chosen);
  }
  return [...pictures, ...(open ? [open] : [])].map((picture) => {
    const at = pixel(picture.at);
    symbols.picture(pen, at, picture);
    return { page: "picture", name: picture.name, gap: (click) => distance(click, at) };
  });
}

/** @type {(sheet: Sheet) => Target[]} */
function drawPaths({ pen, pixel }) {
  const open = openPath();
  if (open) line(pen, open.points.map(pixel), COLOURS.chosen, 24);
  return state.plan.paths.map(({ name, points, aligned }) => {
    const pixels = points.map(pixel);
    symbols.path(pen, pixels, aligned);
    // A path runs through its pictures, which would otherwise never be the nearer.
    return { page: "path", name, gap: (click) => 10 + distanceToLine(click, pixels) };
  });
}

/** @type {(at: Point, points: Point[]) => number} */
export const distanceToLine = (at, points) =>
  points.slice(1).reduce((least, end, leg) => {
    const gap = L.LineUtil.pointToSegmentDistance(L.point(at), L.point(points[leg]), L.point(end));
    return Math.min(least, gap);
  }, Infinity);

/** The lines of a draft. @param {Sheet} sheet */
function drawPreviews({ pen, pixel }) {
  const { preview, route, spot } = state.draft;
  for (const points of preview?.lines ?? []) line(pen, points.map(pixel), COLOURS.draft, 7);
  if (route) {
    const whole = [route.start, ...route.points, route.goal].map(pixel);
    line(pen, whole, route.points.length ? COLOURS.route : "#8c1d18", 2, true);
    line(pen, route.points.map(pixel), COLOURS.route, 7);
  }
  for (const { image } of spot?.sightings ?? []) {
    const from = state.pictures.find(({ name }) => name === image);
    if (spot && from) line(pen, [from.at, spot.at].map(pixel), COLOURS.draft, 1);
  }
}

/** The places of a draft, and the photo's. @type {(sheet: Sheet, room: Room) => void} */
function drawPlaces(sheet, room) {
  const { pen, pixel, pixelsPerMetre } = sheet;
  const { spot, places = [], ends = [], route } = state.draft;
  const chosen = ends.length ? state.pictures.filter(({ name }) => ends.includes(name)) : [];
  if (spot) disc(pen, pixel(spot.at), spot.error_m * pixelsPerMetre, `${COLOURS.draft}33`);
  for (const at of [...places, ...[...chosen, ...(spot ? [spot] : [])].map(({ at }) => at)]) {
    symbols.pin(pen, pixel(at));
    room.keepClear(pixel(at), 7);
  }
  for (const [index, { at }] of route?.phrases.entries() ?? []) {
    disc(pen, pixel(at), 10, COLOURS.route, "#fff");
    Object.assign(pen, { font: "bold 12px system-ui", fillStyle: "#fff", textAlign: "center" });
    pen.fillText(`${index + 1}`, ...pixel(at));
    room.keepClear(pixel(at), 10);
  }
  pen.textAlign = "left";
  const { at, radius_m, heading_deg = 0 } = state.photo ?? {};
  if (!at) return;
  if (radius_m) disc(pen, pixel(at), radius_m * pixelsPerMetre, `${COLOURS.ink}22`, COLOURS.ink);
  else symbols.camera(pen, pixel(at), heading_deg, 50);
  write(sheet, room, at, "Your photo", COLOURS.ink);
}

/**
 * Each is a dot at its place, tied to a tag with its sign and name where there is room for one.
 * @type {(sheet: Sheet, room: Room, pictures: Picture[]) => Target[]}
 */
function drawLandmarks(sheet, room, pictures) {
  const { pen, pixel } = sheet;
  const sought = state.page === "home" && state.find.trim() ? found(state.plan.landmarks) : [];
  const chosen = new Set([openLandmark(), ...sought]);
  const shown = state.plan.landmarks.filter(({ at }) => inView(sheet, at));
  shown.sort((a, b) => Number(chosen.has(b)) - Number(chosen.has(a)));
  const named = shown.slice(0, MOST_NAMED_LANDMARKS);
  for (const { at } of named) room.keepClear(pixel(at), 4);
  if (pictures.length <= MOST_NAMED_PICTURES) {
    for (const { at } of pictures) room.keepClear(pixel(at), 6);
  }
  pen.font = "600 13px system-ui";
  const boxes = named.map(({ name, at }) => {
    const width = pen.measureText(shortened(name)).width + 32;
    const reaches = [8, 20, 34, 48, 74, 100];
    return room.take(pixel(at), [width, 24], reaches) ?? room.take(pixel(at), [24, 24], reaches);
  });
  for (const [index, { at }] of shown.entries()) {
    const box = boxes[index];
    if (box) line(pen, [pixel(at), nearestIn(box, pixel(at))], COLOURS.ink, 1);
    disc(pen, pixel(at), 4.5, COLOURS.ink, "#fff");
  }
  return shown.map((mark, index) => {
    const [at, box] = [pixel(mark.at), boxes[index]];
    if (box) drawTag(sheet, box, mark, chosen.has(mark));
    /** @param {Point} click */
    const gap = (click) =>
      Math.min(...[at, box ? nearestIn(box, click) : at].map((near) => distance(click, near)));
    return { page: "landmark", name: mark.name, gap };
  });
}

/** @type {(sheet: Sheet, box: Box, mark: Landmark, chosen: boolean) => void} */
function drawTag({ pen }, box, { name, kind }, chosen) {
  const [left, top, width] = box;
  pen.beginPath();
  pen.roundRect(...box, 5);
  Object.assign(pen, {
    fillStyle: chosen ? COLOURS.chosen : "#fff",
    strokeStyle: "#737b86",
    lineWidth: 1,
  });
  pen.fill();
  pen.stroke();
  symbols.landmark(pen, [left + 12, top + 12], kind);
  pen.fillStyle = COLOURS.ink;
  if (width > 24) pen.fillText(shortened(name), left + 26, top + 13);
}

/** @type {(sheet: Sheet, room: Room, at: Point, text: string, colour: string) => void} */
function write({ pen, pixel }, room, at, text, colour) {
  // A picture's name ends in what tells it from its neighbours.
  const shown = text.length > LONGEST_NAME ? `…${text.slice(1 - LONGEST_NAME)}` : text;
  Object.assign(pen, { font: "12px system-ui", fillStyle: colour });
  const box = room.take(pixel(at), [pen.measureText(shown).width, 12], [14], false);
  if (!box) return;
  const [from, to] = [pixel(at), nearestIn(box, pixel(at))];
  line(pen, [[(from[0] + to[0]) / 2, (from[1] + to[1]) / 2], to], colour, 1);
  Object.assign(pen, { strokeStyle: "#fff", lineWidth: 3 });
  pen.strokeText(shown, box[0], box[1] + 7);
  pen.fillText(shown, box[0], box[1] + 7);
}

/** @param {string} name */
const shortened = (name) =>
  name.length > LONGEST_NAME ? `${name.slice(0, LONGEST_NAME - 1)}…` : name;

/** @type {(box: Box, at: Point) => Point} */
const nearestIn = ([left, top, width, height], [x, y]) => [
  Math.max(left, Math.min(x, left + width)),
  Math.max(top, Math.min(y, top + height)),
];
