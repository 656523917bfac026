// How each thing looks, on the plan, in the legend and in the lists.

import { make } from "./common.js";

/** @import { Pen, Point } from "./editor-types" */

export const COLOURS = {
  submaps: ["#0b57d0", "#8d4b20", "#0097a7", "#455a64"],
  point: "#a3aab3",
  thin: "#e8590c",
  path: "#2e8540",
  draft: "#c2185b",
  route: "#5b2bb5",
  chosen: "#ffd43b",
  ink: "#1c2024",
};

/** Each kind's colour, and its sign as an SVG path about the middle of a 20 px tile. */
const KINDS = new Map([
  ["entrance", { colour: "#a84300", sign: new Path2D("M-4 6V-6H4V6M-6.5 6H6.5M1.5 0V1") }],
  ["crossing_button", { colour: "#00695c", sign: new Path2D("M0 6A6 6 0 1 1 .1 6M-1 0H1M0-1V1") }],
  ["signal", { colour: "#b3261e", sign: new Path2D("M-4-7H4V7H-4ZM0-3.5V-2.5M0 2.5V3.5") }],
  ["stairs", { colour: "#283593", sign: new Path2D("M-6 6V2H-2V-2H2V-6H6") }],
]);
const OTHER = { colour: "#4d5560", sign: new Path2D("M0-5L5 0L0 5L-5 0Z") };

/** @type {(pen: Pen, at: Point, radius: number, fill: string, edge?: string) => void} */
export function disc(pen, [x, y], radius, fill, edge) {
  pen.beginPath();
  pen.arc(x, y, radius, 0, 2 * Math.PI);
  finish(pen, fill, edge);
}

/** @type {(pen: Pen, points: Point[], colour: string, width: number, dashed?: boolean) => void} */
export function line(pen, points, colour, width, dashed = false) {
  pen.beginPath();
  for (const [x, y] of points) pen.lineTo(x, y);
  Object.assign(pen, { strokeStyle: colour, lineWidth: width, lineJoin: "round" });
  pen.setLineDash(dashed ? [7, 5] : []);
  pen.stroke();
  pen.setLineDash([]);
}

/** A walked one has a band, which shows beside the pictures that lie on it.
 * @type {(pen: Pen, points: Point[], aligned: boolean) => void} */
export function pathLine(pen, points, aligned) {
  if (aligned) line(pen, points, `${COLOURS.path}55`, 16);
  line(pen, points, COLOURS.path, aligned ? 3 : 4, !aligned);
}

/** A path, with rings at its ends so that a break shows.
 * @type {(pen: Pen, points: Point[], aligned: boolean) => void} */
export function path(pen, points, aligned) {
  pathLine(pen, points, aligned);
  for (const end of [points[0], points[points.length - 1]]) disc(pen, end, 4, "#fff", COLOURS.path);
}

/** An arrowhead that points the way that the camera looked.
 * @type {(pen: Pen, at: Point, look: { heading_deg: number, submap: number, thin: boolean }) => void} */
export function picture(pen, [x, y], { heading_deg, submap, thin }) {
  if (thin) disc(pen, [x, y], 10, "#ffe3cc", COLOURS.thin);
  const way = (heading_deg * Math.PI) / 180;
  const [sin, cos] = [Math.sin(way), Math.cos(way)];
  pen.beginPath();
  for (const [right, ahead] of ARROW) {
    pen.lineTo(x + right * cos + ahead * sin, y + right * sin - ahead * cos);
  }
  pen.closePath();
  Object.assign(pen, { strokeStyle: "#fff", lineWidth: 2, lineJoin: "round" });
  pen.stroke();
  finish(pen, COLOURS.submaps[submap % COLOURS.submaps.length]);
}

const ARROW = [
  [0, 8],
  [5, -6],
  [0, -3],
  [-5, -6],
];

/** @type {(pen: Pen, at: Point, kind: string) => void} */
export function landmark(pen, [x, y], kind) {
  const { colour, sign } = KINDS.get(kind) ?? OTHER;
  pen.save();
  pen.translate(x, y);
  pen.beginPath();
  pen.roundRect(-10, -10, 20, 20, 4);
  finish(pen, colour);
  Object.assign(pen, { strokeStyle: "#fff", lineWidth: 1.8, lineCap: "round" });
  pen.stroke(sign);
  pen.restore();
}

/** Where a photo was taken, and what it looks at.
 * @type {(pen: Pen, at: Point, heading_deg: number, reach: number, colour?: string) => void} */
export function camera(pen, at, heading_deg, reach, colour = COLOURS.ink) {
  const way = ((heading_deg - 90) * Math.PI) / 180;
  pen.beginPath();
  pen.moveTo(...at);
  pen.arc(...at, reach, way - 0.5, way + 0.5);
  finish(pen, `${colour}55`);
  disc(pen, at, 5, colour, "#fff");
}

/** @type {(pen: Pen, at: Point) => void} */
export function pin(pen, at) {
  disc(pen, at, 7, "#fff", COLOURS.draft);
  disc(pen, at, 4, COLOURS.draft);
}

/** A symbol for a list, which `draw` puts about 0, 0. @param {(pen: Pen) => void} draw */
export function icon(draw) {
  const canvas = make("canvas", { width: 72, height: 72, ariaHidden: "true" });
  canvas.style.width = canvas.style.height = "24px";
  const pen = /** @type {Pen} */ (canvas.getContext("2d"));
  pen.setTransform(3, 0, 0, 3, 36, 36);
  draw(pen);
  return canvas;
}

/** @type {Point[]} */
export const DASH = [
  [-11, 0],
  [11, 0],
];

/** @type {(pen: Pen, fill: string, edge?: string) => void} */
function finish(pen, fill, edge) {
  pen.fillStyle = fill;
  pen.fill();
  if (!edge) return;
  Object.assign(pen, { strokeStyle: edge, lineWidth: 2 });
  pen.stroke();
}
