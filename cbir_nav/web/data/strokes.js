// A drawing as a list of strokes, and as the text that stands for it in the address.

/**
 * @typedef {object} Stroke
 * @property {string} colour Six hexadecimal digits.
 * @property {number} width In pixels of the pad.
 * @property {number[][]} points Whole pixels of the pad. With none, the stroke fills it.
 */

export const SIZE = [320, 240];
const WHITE = "ffffff";

/** @type {Stroke} A stroke like any other, so that it can be undone. */
export const CLEAR = { colour: WHITE, width: 0, points: [] };

/** @param {Stroke[]} strokes */
export function isBlank(strokes) {
  const lastFill = strokes.findLastIndex((stroke) => !stroke.points.length);
  return strokes.slice(Math.max(lastFill, 0)).every((stroke) => stroke.colour === WHITE);
}

/** @param {Stroke[]} strokes */
export function strokesAsText(strokes) {
  const digits = (/** @type {number} */ value) => value.toString(36).padStart(2, "0");
  return strokes
    .map(({ colour, width, points }) => colour + [width, ...points.flat()].map(digits).join(""))
    .join(".");
}

/**
 * What is not a stroke, as in an address that was cut off, is left out.
 * @param {string} text
 * @returns {Stroke[]}
 */
export function strokesFromText(text) {
  const valid = text.split(".").filter((part) => /^[\da-f]{6}[\da-z]{2}([\da-z]{4})*$/.test(part));
  const number = (/** @type {string} */ digits) => Number.parseInt(digits, 36);
  return valid.map((part) => ({
    colour: part.slice(0, 6),
    width: number(part.slice(6, 8)),
    points: (part.slice(8).match(/..../g) ?? []).map((p) =>
      [p.slice(0, 2), p.slice(2)].map(number),
    ),
  }));
}

/**
 * @param {HTMLCanvasElement} canvas
 * @param {Stroke[]} strokes
 */
export function paint(canvas, strokes) {
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  Object.assign(pen, { lineCap: "round", lineJoin: "round" });
  for (const { colour, width, points } of [CLEAR, ...strokes]) {
    Object.assign(pen, { fillStyle: `#${colour}`, strokeStyle: `#${colour}`, lineWidth: width });
    if (!points.length) pen.fillRect(0, 0, canvas.width, canvas.height);
    pen.beginPath();
    // Browsers drop a line of no length, which a single dab would be.
    for (const [x, y] of points.slice(0, 1)) pen.moveTo(x - 0.01, y);
    for (const [x, y] of points) pen.lineTo(x, y);
    pen.stroke();
  }
}

/**
 * @param {Stroke[]} strokes
 * @returns {Promise<Blob | null>}
 */
export function strokesAsPng(strokes) {
  const canvas = document.createElement("canvas");
  [canvas.width, canvas.height] = SIZE;
  paint(canvas, strokes);
  return new Promise((done) => canvas.toBlob(done));
}
