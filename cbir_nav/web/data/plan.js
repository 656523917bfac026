import { ask, byId, degrees, make, moveCursor, pictureAddress, shares } from "./common.js";

// A map from above, with where the last photo was taken, and the dialog that tags landmarks.
export class Plan {
  #canvas = byId("plan");
  #form = byId("tag");
  #map;
  #place = {};
  #photo;
  #zoom = 1;
  #centre;
  #scale;
  #tagged;
  #saving = false;

  constructor(tagged) {
    this.#tagged = tagged;
    byId("map").hidden = false;
    byId("zoom-in").onclick = () => this.#draw((this.#zoom *= 2));
    byId("zoom-out").onclick = () => this.#draw((this.#zoom /= 2));
    this.#canvas.onclick = (event) => this.#click(event);
    byId("cancel").onclick = () => byId("tagging").close();
    byId("tagged").onclick = (event) => {
      const { across, down } = this.#form.elements;
      [across.value, down.value] = shares(event, event.target).map((share) => 100 * share);
      this.#showSpot();
    };
    this.#form.oninput = () => this.#showSpot();
    this.#form.onsubmit = (event) => {
      event.preventDefault();
      if (this.#saving) return;
      this.#saving = true;
      this.#save(event.submitter === byId("replace"))
        .catch((error) => this.#refused(error))
        .finally(() => (this.#saving = false));
    };
  }

  async load() {
    const { pictures, landmarks, kinds, on_earth } = (this.#map = await ask("api/plan"));
    this.#canvas.ariaLabel = `Plan of ${pictures.length} pictures and ${landmarks.length} landmarks`;
    this.#form.elements.kind.replaceChildren(...kinds.map((k) => new Option(k.replace("_", " "), k)));
    byId("north").hidden = !on_earth;
    const lines = landmarks.map((m) => `${m.name} (${m.kind}) at ${whereabouts(m)}. ${m.note}`);
    const items = (lines.length ? lines : ["None yet."]).map((line) => make("li", {}, line));
    byId("landmarks").replaceChildren(...items);
    this.#draw();
  }

  // Shows where a photo was taken. With none, forgets the last one.
  async localize(photo) {
    this.#photo = photo;
    this.#show({}, photo ? "Localizing…" : "");
    if (!photo) return;
    const place = await ask("api/localize", { method: "POST", body: photo }).catch((error) => ({
      status: "lost",
      reason: error.message,
    }));
    if (photo === this.#photo) this.#show(place, inWords(place));
  }

  tagIn(image) {
    this.#form.reset();
    this.#showPicture(image);
    byId("tagging").showModal();
  }

  #showPicture(image) {
    this.#form.dataset.image = image;
    Object.assign(byId("tagged"), { src: pictureAddress("original", image), alt: image });
    byId("tag-error").textContent = "";
    byId("instead").hidden = true;
    this.#showSpot();
  }

  // Says why, and offers the way on: to replace a landmark, or to look at another picture.
  #refused({ message, in_use, instead }) {
    byId("tag-error").textContent = `Not saved: ${message}`;
    byId("replace").hidden = !in_use;
    byId("instead").hidden = !instead;
    if (!instead) return;
    byId("instead").textContent = `Look for it in ${instead.image}`;
    byId("instead").onclick = () => {
      const { across, down } = this.#form.elements;
      [across.value, down.value] = instead.spot.map((share) => 100 * share);
      this.#showPicture(instead.image);
      across.focus();
    };
  }

  #show(place, words) {
    this.#place = place;
    this.#centre = place.at;
    byId("position").textContent = words;
    this.#draw();
  }

  #spot() {
    return ["across", "down"].map((name) => this.#form.elements[name].valueAsNumber / 100);
  }

  #showSpot() {
    // The offer was for the name and the spot as they were.
    byId("replace").hidden = true;
    moveCursor(byId("spot"), this.#spot());
  }

  async #save(replace) {
    const [across, down] = this.#spot();
    const fields = { ...Object.fromEntries(new FormData(this.#form)), ...this.#form.dataset };
    const saved = await ask("api/landmarks", {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify({ ...fields, across, down, replace }),
    });
    byId("tagging").close();
    byId("position").textContent =
      `Saved ${saved.name}, ${saved.range_m.toFixed(1)} m from the camera and placed to within ` +
      `${saved.error_m.toFixed(2)} m. Confirmed by ${saved.confirming.join(", ")}.`;
    await this.load();
    this.#tagged();
  }

  // Near a picture, a click opens it; anywhere else it moves the plan.
  #click(event) {
    const [across, down] = shares(event, this.#canvas);
    const x = this.#centre[0] + ((across - 0.5) * this.#canvas.width) / this.#scale;
    const y = this.#centre[1] - ((down - 0.5) * this.#canvas.height) / this.#scale;
    const gap = ({ at }) => Math.hypot(at[0] - x, at[1] - y) * this.#scale;
    const nearest = this.#map.pictures.reduce((a, b) => (gap(a) <= gap(b) ? a : b));
    if (gap(nearest) < 16) return this.tagIn(nearest.name);
    this.#centre = [x, y];
    this.#draw();
  }

  #fit() {
    const spans = [0, 1].map((axis) => {
      const values = [...this.#map.pictures, ...this.#map.landmarks].map(({ at }) => at[axis]);
      return [Math.min, Math.max].map((pick) => values.reduce((a, b) => pick(a, b)));
    });
    const sizes = [this.#canvas.width, this.#canvas.height];
    this.#centre ??= spans.map(([low, high]) => (low + high) / 2);
    this.#scale = this.#zoom * Math.min(...spans.map(([low, high], i) => sizes[i] / (high - low + 30)));
  }

  #draw() {
    this.#fit();
    const { width, height } = this.#canvas;
    const pen = this.#canvas.getContext("2d");
    const onCanvas = ([x, y]) => [
      width / 2 + (x - this.#centre[0]) * this.#scale,
      height / 2 - (y - this.#centre[1]) * this.#scale,
    ];
    const disc = (at, radius, colour, from = 0, to = 2 * Math.PI) => {
      pen.fillStyle = colour;
      pen.beginPath();
      pen.moveTo(...onCanvas(at));
      pen.arc(...onCanvas(at), radius, from, to);
      pen.fill();
    };
    pen.reset();
    pen.font = "24px system-ui, sans-serif";
    pen.fillStyle = "#8a929c";
    for (const point of this.#map.points) pen.fillRect(...onCanvas(point), 2, 2);
    for (const { at } of this.#map.pictures) disc(at, 7, "#0b57d0");
    pen.fillStyle = "#a84300";
    for (const { at, name } of this.#map.landmarks) {
      const [x, y] = onCanvas(at);
      pen.fillRect(x - 9, y - 9, 18, 18);
      pen.fillText(name, x + 16, y + 8);
    }
    const { at, radius_m, heading_deg } = this.#place;
    if (radius_m) disc(at, radius_m * this.#scale, "#c2185b40");
    else if (at) {
      const way = ((heading_deg - 90) * Math.PI) / 180;
      disc(at, 70, "#c2185b60", way - 0.4, way + 0.4);
      disc(at, 12, "#c2185b");
    }
    const bar_m = 10 ** Math.floor(Math.log10(400 / this.#scale));
    pen.fillStyle = "#1c2024";
    pen.fillRect(24, height - 28, bar_m * this.#scale, 4);
    pen.fillText(`${bar_m} m`, 24, height - 40);
  }
}

const about = (sigma_m) => `about ${Number(Math.max(sigma_m, 0.01).toPrecision(1))} m`;

// A map that was built with no GPS has only its own x and y.
const whereabouts = ({ geo, at }) => (geo ? degrees(geo) : `x ${at[0].toFixed(1)} m, y ${at[1].toFixed(1)} m`);

function inWords(place) {
  const { status, geo, at, reason, radius_m, heading_deg, sigma_m, earth_sigma_m } = place;
  if (!at) return `Not localized: ${reason}.`;
  if (status === "coarse") {
    return `Probably within ${Math.ceil(radius_m)} m of ${whereabouts(place)}, but not confirmed: ${reason}.`;
  }
  if (!geo) return `Taken at ${whereabouts(place)}. The error is ${about(sigma_m)} in the map.`;
  const facing = `facing ${Math.round(heading_deg)} degrees`;
  const errors = `${about(sigma_m)} in the map, and the map's is ${about(earth_sigma_m)} on the Earth`;
  return `Taken at ${degrees(geo)}, ${facing}. The error is ${errors}.`;
}
