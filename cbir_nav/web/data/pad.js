import { byId, make, moveCursor, shares } from "./common.js";

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const STEP = 0.05;

// The scribble pad. `changed` is called whenever something is drawn or undone.
export class Pad {
  #canvas = byId("pad");
  #strokes = [];
  #at = [0.5, 0.5];
  #isDown = false;
  #colour = "#000000";
  #changed;

  constructor(palette, changed) {
    this.#changed = changed;
    byId("palette").append(...Object.entries(palette).map((entry) => this.#swatch(...entry)));
    this.#canvas.onpointerdown = (event) => {
      this.#canvas.setPointerCapture(event.pointerId);
      this.#at = shares(event, this.#canvas);
      this.#begin(byId("size").valueAsNumber);
    };
    this.#canvas.onpointermove = (event) => this.#move(shares(event, this.#canvas));
    this.#canvas.onlostpointercapture = this.#canvas.onblur = () => (this.#isDown = false);
    this.#canvas.onkeydown = (event) => this.#press(event);
    byId("fill").onclick = () => {
      this.#begin(4 * this.#canvas.width);
      this.#isDown = false;
    };
    byId("undo").onclick = () => {
      this.#strokes.pop();
      this.#paint();
      changed();
    };
    this.clear();
  }

  clear() {
    this.#strokes = [];
    this.#colour = "#000000";
    this.#paint();
  }

  // A PNG of the drawing, or null if there is none.
  async picture() {
    return this.#strokes.length ? new Promise((done) => this.#canvas.toBlob(done)) : null;
  }

  #swatch(name, code) {
    const swatch = make("input", { type: "radio", name: "colour", title: name, ariaLabel: name });
    swatch.style.background = `#${code}`;
    swatch.defaultChecked = `#${code}` === this.#colour;
    swatch.onchange = () => (this.#colour = `#${code}`);
    return swatch;
  }

  #begin(width) {
    this.#isDown = true;
    this.#strokes.push({ colour: this.#colour, width, points: [this.#at, this.#at] });
    this.#paint();
    this.#changed();
  }

  #move(to) {
    this.#at = to.map((share) => Math.min(Math.max(share, 0), 1));
    moveCursor(byId("brush"), this.#at);
    if (!this.#isDown) return;
    this.#strokes.at(-1).points.push(this.#at);
    this.#paint();
  }

  #press(event) {
    if (event.key in ARROWS) this.#move(ARROWS[event.key].map((way, i) => this.#at[i] + STEP * way));
    else if (event.key !== " ") return;
    else if (this.#isDown) this.#isDown = false;
    else this.#begin(byId("size").valueAsNumber);
    event.preventDefault();
    const [across, down] = this.#at.map((share) => Math.round(100 * share));
    const state = this.#isDown ? "Painting" : "Lifted";
    byId("pad-status").textContent = `${state}, ${across}% across, ${down}% down`;
  }

  #paint() {
    const { width, height } = this.#canvas;
    const pen = this.#canvas.getContext("2d");
    Object.assign(pen, { fillStyle: "#fff", lineCap: "round", lineJoin: "round" });
    pen.fillRect(0, 0, width, height);
    for (const stroke of this.#strokes) {
      Object.assign(pen, { strokeStyle: stroke.colour, lineWidth: stroke.width });
      pen.beginPath();
      // Browsers drop a line of no length, which a single dab would be.
      stroke.points.forEach(([x, y], i) => pen.lineTo(x * width + (i ? 0.01 : 0), y * height));
      pen.stroke();
    }
  }
}
