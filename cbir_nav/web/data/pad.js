import { byId, make, moveCursor, shares } from "./common.js";
import { CLEAR, isBlank, paint, SIZE } from "./strokes.js";

/** @import { Stroke } from "./strokes.js" */

/** @type {Record<string, number[]>} */
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const KEY_STEP = 0.05;
const LEAST_STEP_PX = 3; // Fewer points keep the address short.

/** The scribble pad. It shows the strokes that it is given, and the one being made. */
export class Pad {
  #canvas = byId("pad", HTMLCanvasElement);
  /** @type {Stroke[]} */
  #strokes = [];
  /** @type {Stroke | null} */
  #wet = null;
  #at = [0.5, 0.5];
  #colour = "000000";
  #changed;

  /**
   * @param {Record<string, string>} palette Colours by name.
   * @param {(strokes: Stroke[]) => void} changed Called with the whole drawing after each change.
   */
  constructor(palette, changed) {
    this.#changed = changed;
    byId("palette").append(...Object.entries(palette).map((entry) => this.#swatch(...entry)));
    this.#canvas.onpointerdown = (event) => {
      if (event.button !== 0 || !event.isPrimary) return;
      this.#lift();
      this.#canvas.setPointerCapture(event.pointerId);
      this.#move(shares(event, this.#canvas));
      this.#putDown();
    };
    this.#canvas.onpointermove = (event) => {
      const isHeld = event.isPrimary && this.#canvas.hasPointerCapture(event.pointerId);
      if (isHeld) this.#move(shares(event, this.#canvas));
    };
    this.#canvas.onlostpointercapture = (event) => event.isPrimary && this.#lift();
    this.#canvas.onblur = () => this.#lift();
    this.#canvas.onkeydown = (event) => this.#press(event);
    byId("fill").onclick = () => changed([...this.#strokes, { ...CLEAR, colour: this.#colour }]);
    byId("undo").onclick = () => changed(this.#strokes.slice(0, -1));
    byId("clear").onclick = () => changed([...this.#strokes, CLEAR]);
  }

  /** @param {Stroke[]} strokes */
  show(strokes) {
    this.#strokes = strokes;
    byId("undo", HTMLButtonElement).disabled = !strokes.length;
    byId("clear", HTMLButtonElement).disabled = isBlank(strokes);
    this.#paint();
  }

  /**
   * @param {string} name
   * @param {string} code
   */
  #swatch(name, code) {
    const swatch = make("input", { type: "radio", name: "colour", title: name, ariaLabel: name });
    swatch.style.background = `#${code}`;
    swatch.checked = code === this.#colour;
    swatch.onchange = () => {
      this.#colour = code;
    };
    return swatch;
  }

  #pixel() {
    return this.#at.map((share, axis) => Math.round(share * SIZE[axis]));
  }

  #putDown() {
    const width = byId("size", HTMLInputElement).valueAsNumber;
    this.#wet = { colour: this.#colour, width, points: [this.#pixel()] };
    this.#paint();
  }

  #lift() {
    const stroke = this.#wet;
    this.#wet = null;
    if (stroke) this.#changed([...this.#strokes, stroke]);
  }

  /** @param {number[]} to Shares of the pad's width and height. */
  #move(to) {
    this.#at = to.map((share) => Math.min(Math.max(share, 0), 1));
    moveCursor(byId("brush"), this.#at);
    if (!this.#wet) return;
    const { points } = this.#wet;
    const [[x, y], [lastX, lastY]] = [this.#pixel(), points[points.length - 1]];
    if (Math.hypot(x - lastX, y - lastY) >= LEAST_STEP_PX) points.push([x, y]);
    this.#paint();
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    if (event.altKey || event.metaKey) return; // With an arrow, these are Back and Forward.
    const way = ARROWS[event.key];
    if (way) this.#move(this.#at.map((share, axis) => share + KEY_STEP * way[axis]));
    else if (event.key !== " ") return;
    else if (this.#wet) this.#lift();
    else this.#putDown();
    event.preventDefault();
    const [across, down] = this.#at.map((share) => Math.round(100 * share));
    const doing = this.#wet ? "Painting" : "Lifted";
    byId("pad-status").textContent = `${doing}, ${across}% across, ${down}% down`;
  }

  #paint() {
    paint(this.#canvas, this.#wet ? [...this.#strokes, this.#wet] : this.#strokes);
  }
}
