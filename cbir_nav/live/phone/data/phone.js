/** The page: one outing at a time, and the controls that make requests of it. */

import { byId, make, reasonOf } from "../../../web/data/common.js";
import { Link } from "./link.js";
import { askForTilt, bytesOf, film, locate, stayAwake } from "./senses.js";
import { Sound } from "./sound.js";

/** @import { Hello, News } from "./link.js" */

const REMINDER_MS = 10_000;
/** @type {Record<string, string>} */
const PAD_SIGNS = { Add: "+", Subtract: "-" };

/** @type {Sound | null} */
let sound = null;
/** @type {Outing | null} */
let outing = null;

class Outing {
  /** @param {Sound} sound */
  constructor(sound) {
    this.sound = sound;
    /** @type {Hello | null} */
    this.hello = null;
    this.sensing = new AbortController();
    /** The timer that repeats the warning, while the link is lost. */
    this.reminder = 0;
    this.link = new Link(this);
    show({ power: "End", state: "Connecting", lost: "", trouble: "" });
  }

  /** @param {News} news */
  onNews(news) {
    if (news.kind === "phrase") show({ phrase: news.text });
    else if (news.kind === "places") listPlaces(news.places);
    else {
      this.hello = news;
      this.sense();
      byId("controls").hidden = byId("phrase").hidden = false;
    }
  }

  /** @param {ArrayBuffer} samples */
  onSound(samples) {
    if (!this.sound.isPlaying) {
      this.sound.context.resume(); // As after a telephone call.
      return false;
    }
    if (this.reminder) this.sound.hush();
    clearInterval(this.reminder);
    this.reminder = 0;
    show({ state: "Connected", lost: "" });
    this.sound.play(samples);
    return true;
  }

  /** @param {boolean} replaced */
  onLoss(replaced) {
    if (replaced) return this.end("Another page has taken over");
    if (this.reminder) return;
    show({ state: "Connecting" });
    this.warn();
    this.reminder = setInterval(() => this.warn(), REMINDER_MS);
  }

  warn() {
    const text = this.hello?.lost_text ?? "No link. No warnings";
    show({ lost: text });
    this.sound.warn(text, bytesOf(this.hello?.lost_sound ?? "").buffer);
  }

  /** Start the sensors afresh, as the computer wants them. */
  sense() {
    this.sensing.abort();
    this.sensing = new AbortController();
    const { hello, link } = this;
    const { signal } = this.sensing;
    /** @param {string} trouble */
    const complain = (trouble) => signal.aborted || show({ trouble });
    stayAwake(signal);
    if (hello?.gps) locate(link, signal, (reason) => complain(`No GPS: ${reason}`));
    if (hello?.camera) {
      film(link, hello, byId("view", HTMLVideoElement), signal).catch((error) =>
        complain(`No camera: ${reasonOf(error)}`),
      );
    }
  }

  /** @param {string} state */
  end(state) {
    outing = null;
    this.link.close();
    this.sensing.abort();
    clearInterval(this.reminder);
    this.warn();
    show({ power: "Start", state });
    byId("controls").hidden = byId("phrase").hidden = true;
  }
}

/**
 * A text that is the same is left alone, or a screen reader would say it again.
 * @param {Record<string, string>} texts By the elements' ids.
 */
function show(texts) {
  for (const [id, text] of Object.entries(texts)) {
    if (byId(id).textContent !== text) byId(id).textContent = text;
  }
}

/** @param {[string, string][]} places */
function listPlaces(places) {
  const items = places.map(([name, words]) => {
    const onclick = () => outing?.link.send({ kind: "go", name });
    return make("li", {}, make("button", { type: "button", onclick }, `Go to ${words}`));
  });
  byId("places").replaceChildren(...items);
  byId("places").hidden = !items.length;
}

/** @param {string | undefined} request */
const ask = (request) => outing?.link.send({ kind: "ask", request });

byId("power").onclick = () => {
  if (outing) return outing.end("Ended");
  sound ??= new Sound();
  sound.hush();
  askForTilt();
  outing = new Outing(sound);
};

for (const button of document.querySelectorAll("button")) {
  if (button.dataset.request) button.onclick = () => ask(button.dataset.request);
}

byId("new-place").onsubmit = (event) => {
  event.preventDefault();
  outing?.link.send({ kind: "add", name: byId("name", HTMLInputElement).value });
  byId("new-place", HTMLFormElement).reset();
};

// A numeric pad works as it does on the computer.
addEventListener("keydown", (event) => {
  if (!event.code.startsWith("Numpad") || event.target instanceof HTMLInputElement) return;
  const key = event.code.slice("Numpad".length);
  const request = outing?.hello?.keys[PAD_SIGNS[key] ?? key];
  if (!request) return;
  event.preventDefault();
  if (!event.repeat) ask(request);
});

// A phone takes the camera and the wake lock from a page that it hides.
document.addEventListener("visibilitychange", () => document.hidden || outing?.sense());
