// The plan: Leaflet moves it, and one canvas shows the state.

import { byId, make } from "./common.js";
import { fromLeaflet, metricCrs, toLeaflet } from "./editor-crs.js";
import { input } from "./editor-dom.js";
import { draw } from "./editor-drawing.js";
import { ask, report } from "./editor-server.js";
import { openPicture, state, update, watch } from "./editor-state.js";

/** @import { Box, Pen, Point, Target } from "./editor-types" */
/** @typedef {{ at: Point, pixelsPerMetre: number, nearest: (page?: string) => Target | undefined }} PlanClick */

export const REACH = 24; // How many pixels a click or a tap may miss by.
const BUTTONS = 60; // The height of the row of buttons, in pixels.
const CLOSEST_FIT = 21.5;
const POINTS_WITHIN_M = 400;
const TILES = "https://tile.openstreetmap.org/{z}/{x}/{y}.png";
const CREDIT = '© <a href="https://www.openstreetmap.org/copyright">OpenStreetMap</a> contributors';

/** @type {L.Map} */
let map;
/** @type {Target[]} */
let targets = [];

/** @param {(click: PlanClick) => void} onClick */
export function startPlan(onClick) {
  map = L.map("plan", {
    crs: metricCrs(state.plan.origin ?? [0, 0]),
    minZoom: 8,
    maxZoom: 25,
    zoomSnap: 0,
    zoomAnimation: false,
    doubleClickZoom: false,
    inertia: false,
    trackResize: false,
  });
  map.attributionControl.setPrefix(false);
  L.control.scale({ imperial: false }).addTo(map);
  keepViewInAddress();
  drawOnCanvas();
  switchStreets();
  map.on("moveend", loadPoints);
  watch(() => [state.pictures], loadPoints);
  map.on("click", ({ containerPoint }) => onClick(clickAt(containerPoint)));
  byId("plan").addEventListener("keydown", (event) => {
    if (event.key === "Enter" && event.target === event.currentTarget) {
      event.preventDefault();
      onClick(clickAt(map.getSize().divideBy(2)));
    }
  });
  new ResizeObserver(fitContainer).observe(byId("plan"));
  byId("show-all").onclick = showAll;
}

export const centre = () => fromLeaflet(map.getCenter());

/** Fills the plan with those places. @param {Point[]} places */
export function show(places) {
  if (!places.length) return;
  fitContainer();
  const bounds = L.latLngBounds(places.map(toLeaflet));
  const margin = Math.min(map.getSize().x, map.getSize().y) / 8;
  const legend = byId("legend", HTMLDetailsElement).open ? byId("legend-body").offsetWidth : 0;
  map.fitBounds(bounds, {
    paddingTopLeft: [margin, Math.max(margin, BUTTONS)],
    paddingBottomRight: [margin + (legend < map.getSize().x / 2 ? legend : 0), margin],
    maxZoom: CLOSEST_FIT,
    animate: false,
  });
}

/** Moves the plan only if one of the places is out of view. @param {Point[]} places */
export function reveal(places) {
  fitContainer();
  const [inner, boxes] = [map.getBounds().pad(-0.05), covered()];
  /** @param {L.Point} pixel */
  const isCovered = (pixel) =>
    boxes.some(([x, y, w, h]) => L.bounds([x - 8, y - 8], [x + w + 8, y + h + 8]).contains(pixel));
  /** @param {L.LatLng} at */
  const isSeen = (at) => inner.contains(at) && !isCovered(map.latLngToContainerPoint(at));
  if (places.map(toLeaflet).every(isSeen)) return;
  if (places.length > 1) show(places);
  else map.panTo(toLeaflet(places[0]), { animate: false });
}

function showAll() {
  const { bounds, landmarks, paths } = state.plan;
  show([...bounds, ...landmarks.map(({ at }) => at), ...paths.flatMap(({ points }) => points)]);
}

const fitContainer = () => map.invalidateSize({ animate: false });

function keepViewInAddress() {
  let written = "none";
  map.on("moveend", () => {
    written = [...centre(), map.getZoom()].map((value) => value.toFixed(2)).join(",");
    update({ view: written });
  });
  watch(
    () => [state.view],
    () => {
      if (state.view === written) return;
      const [x, y, zoom] = state.view.split(",").map(Number);
      const picture = openPicture();
      if ([x, y, zoom].every((value) => Math.abs(value) < 1e6))
        map.setView(toLeaflet([x, y]), zoom, { animate: false });
      else if (picture) show([picture.at]);
      else showAll();
    },
  );
}

function drawOnCanvas() {
  const canvas = map.getPanes().overlayPane.appendChild(make("canvas", {}));
  let frame = 0;
  const later = () => {
    cancelAnimationFrame(frame);
    frame = requestAnimationFrame(() => paint(canvas));
  };
  map.on("move resize", later);
  byId("legend").addEventListener("toggle", later);
  watch(
    () => [
      state.plan,
      state.pictures,
      state.points,
      state.draft,
      state.photo,
      state.page,
      state.name,
      state.find,
    ],
    later,
  );
}

/** @param {HTMLCanvasElement} canvas */
function paint(canvas) {
  const { x: width, y: height } = map.getSize();
  const pen = /** @type {Pen} */ (canvas.getContext("2d"));
  Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
  Object.assign(canvas.style, { width: `${width}px`, height: `${height}px` });
  const corner = map.containerPointToLayerPoint([0, 0]);
  L.DomUtil.setPosition(canvas, corner);
  pen.scale(devicePixelRatio, devicePixelRatio);
  const [bounds, origin] = [map.getBounds().pad(0.01), map.getPixelOrigin().add(corner)];
  targets = draw({
    pen,
    size: [width, height],
    corners: [fromLeaflet(bounds.getSouthWest()), fromLeaflet(bounds.getNorthEast())],
    pixelsPerMetre: pixelsPerMetre(),
    pixel(at) {
      const { x, y } = map.project(toLeaflet(at));
      return [x - origin.x, y - origin.y];
    },
    covered: covered(),
  });
}

const pixelsPerMetre = () => map.project([0, 0]).distanceTo(map.project([0, 1]));

/** @returns {Box[]} */
function covered() {
  const plan = byId("plan").getBoundingClientRect();
  const controls = document.querySelectorAll(".leaflet-control, #plan-tools, [open] #legend-body");
  return [...controls].map((control) => {
    const { x, y, width, height } = control.getBoundingClientRect();
    return [x - plan.x, y - plan.y, width, height];
  });
}

/** @type {(pixel: L.Point) => PlanClick} */
function clickAt(pixel) {
  const near = targets
    .map((target) => ({ target, gap: target.gap([pixel.x, pixel.y]) }))
    .filter(({ gap }) => gap <= REACH)
    .sort((a, b) => a.gap - b.gap);
  return {
    at: fromLeaflet(map.containerPointToLatLng(pixel)),
    pixelsPerMetre: pixelsPerMetre(),
    nearest: (page) => near.find(({ target }) => !page || target.page === page)?.target,
  };
}

function switchStreets() {
  // The tile server refuses requests that do not say which site they come from.
  const options = { maxNativeZoom: 19, maxZoom: 25, attribution: CREDIT };
  const tiles = L.tileLayer(TILES, { ...options, referrerPolicy: "origin" });
  tiles.on("tileerror", () =>
    update({ error: "The street map cannot be loaded: it needs the internet." }),
  );
  byId("streets-switch").hidden = !state.plan.origin;
  input("streets").onchange = () =>
    update({ streets: input("streets").checked ? "on" : "", error: "" });
  watch(
    () => [state.streets],
    () => {
      input("streets").checked = Boolean(state.streets && state.plan.origin);
      if (input("streets").checked) tiles.addTo(map);
      else tiles.remove();
    },
  );
}

let loadingPoints = false;

/** One request at a time, and one more if the plan has moved meanwhile. */
async function loadPoints() {
  if (loadingPoints) return;
  const query = pointsQuery();
  loadingPoints = true;
  const points = query ? await ask(`points?${query}`).catch(report) : [];
  loadingPoints = false;
  update({ points: points ?? [] });
  if (query !== pointsQuery()) await loadPoints();
}

function pointsQuery() {
  const [x, y] = centre().map(Math.round);
  const radius_m = Math.ceil(Math.hypot(map.getSize().x, map.getSize().y) / 2 / pixelsPerMetre());
  return radius_m > POINTS_WITHIN_M ? "" : `x=${x}&y=${y}&radius_m=${Math.max(radius_m, 30)}`;
}
