/** @import { MaybePoint, Point, Report, View } from "./types.js" */
/** @import { Axis } from "./axes.js" */
import { grid, linearAxis, roundStep } from "./axes.js";
import { assign, atEachWidth, dotPath, key, linePath, one, svg } from "./dom.js";
import { labeller } from "./labels.js";
import { eachRow, lastUpTo, rowAt } from "./times.js";

const TRACK_HEIGHT = 240;
const TAP_REACH = 40;
/** @type {Record<string, string>} */
const TRACK_NAMES = { truth: "Truth", gps: "GPS", visual: "Vision" };

/** @typedef {(point: MaybePoint) => Point | null} Placing */

/** The tracks from above, with times, losses, the destination, and where each is now.
 * @type {View} */
export function trackView(report, store) {
  const { timeline } = report;
  const names = Object.keys(TRACK_NAMES).filter((name) => name in timeline.tracks);
  if (!names.length) return () => {};
  const chart = one("#track svg", SVGElement);
  const main = timeline.tracks[names[names.length - 1]];
  const losses = lossesOf(report);
  one("#track .legend", HTMLElement).append(...trackKeys(report, names, losses));
  return atEachWidth(chart, (width) => {
    const [x, y] = planAxes(report, width);
    /** @param {Point} point @returns {Point} */
    const at = ([east, north]) => [x.place(east), y.place(north)];
    /** @type {Placing} */
    const place = ([east, north]) => (east === null || north === null ? null : at([east, north]));
    const markers = names.map((name) => svg("path", { class: `marker ${name}` }));
    const [left, top, height] = [x.start, y.end, y.start - y.end];
    const area = { x: left, y: top, width: x.end - left, height };
    const inside = svg(
      "svg",
      { ...area, viewBox: Object.values(area).join(" ") },
      svg("path", { class: "dots specks", d: dotPath(report.plan.points.map(at)) }),
      ...report.plan.paths.map((path) =>
        svg("path", { class: "line path", d: linePath(path.map(at)) }),
      ),
      ...names.map((name) => {
        const points = eachRow(timeline, (row) => place(timeline.tracks[name][row]));
        return svg("path", { class: `line ${name}`, d: linePath(points) });
      }),
      svg("path", { class: "dots loss", d: dotPath(losses.map(at)) }),
    );
    assign(chart, { height: TRACK_HEIGHT });
    chart.replaceChildren(...grid(x, y), inside);
    annotate(inside, { left, top, width: area.width, height }, report, main, place);
    inside.append(...markers);
    chart.onclick = (event) => {
      const box = chart.getBoundingClientRect();
      const row = rowNear(main.map(place), [event.clientX - box.left, event.clientY - box.top]);
      if (row >= 0) store.jump({ time: timeline.time[row], playing: false });
    };
    return ({ time }) => {
      const row = rowAt(timeline, time);
      names.forEach((name, k) => {
        const point = row === null ? null : place(timeline.tracks[name][row]);
        moveMarker(
          markers[k],
          point,
          row !== null && name === "visual" ? timeline.heading[row] : null,
        );
      });
    };
  });
}

/** @param {MaybePoint} point @returns {point is Point} */
function isPlaced(point) {
  return point[0] !== null;
}

/** The last pose before each loss.
 * @param {Report} report */
function lossesOf({ entries, timeline }) {
  const track = timeline.tracks.visual ?? [];
  return entries
    .filter((entry) => entry.kind === "loss")
    .map((entry) => track.slice(0, lastUpTo(timeline.time, entry.start) + 1).findLast(isPlaced))
    .filter((point) => point !== undefined);
}

/** @param {Report} report @param {string[]} names @param {Point[]} losses */
function trackKeys({ plan }, names, losses) {
  /** @type {[unknown, string, string][]} */
  const others = [
    [plan.paths.length, "line path", "Map's path"],
    [plan.points.length, "dot specks", "Map's points"],
    [plan.landmarks.some((mark) => mark.goal), "dot goal", "Destination"],
    [plan.landmarks.some((mark) => !mark.goal), "dot landmark", "Landmark"],
    [losses.length, "dot loss", "Pose lost"],
  ];
  return [
    ...names.map((name) => key(`line ${name}`, TRACK_NAMES[name])),
    ...others.filter(([shows]) => shows).map(([, style, name]) => key(style, name)),
  ];
}

/** With one scale both ways, around the tracks and the destination.
 * @param {Report} report @param {number} width @returns {Axis[]} */
function planAxes({ timeline, plan }, width) {
  const goals = plan.landmarks.filter((mark) => mark.goal).map((mark) => mark.at);
  const points = [...Object.values(timeline.tracks).flat().filter(isPlaced), ...goals];
  const sides = [
    [40, width - 10],
    [TRACK_HEIGHT - 22, 4],
  ].map(([start, end], k) => {
    const low = points.reduce((least, point) => Math.min(least, point[k]), Infinity);
    const high = points.reduce((most, point) => Math.max(most, point[k]), -Infinity);
    return {
      start,
      end,
      pixels: Math.abs(end - start),
      middle: (low + high) / 2,
      span: high - low,
    };
  });
  const metresAPixel = Math.max(...sides.map(({ span, pixels }) => (span * 1.12 + 2) / pixels));
  return sides.map(({ start, end, pixels, middle }) => {
    const half = (metresAPixel * pixels) / 2;
    return linearAxis(middle - half, middle + half, start, end, 40);
  });
}

/** The destination first, then times along the track, then the other landmarks where they fit.
 * @param {Element} layer @param {import("./labels.js").Area} area @param {Report} report
 * @param {MaybePoint[]} track @param {Placing} place */
function annotate(layer, area, { plan, timeline, duration }, track, place) {
  const label = labeller(layer, area);
  /** @param {string} text @param {MaybePoint} point @param {string} style @param {number} tries */
  function mark(text, point, style, tries) {
    const [x, y] = place(point) ?? [-1, -1];
    if (x < area.left || x > area.left + area.width || y < area.top || y > area.top + area.height)
      return;
    layer.append(svg("path", { class: `dots ${style}`, d: dotPath([[x, y]]) }));
    label(text, [x, y], style, tries);
  }
  for (const { name, at } of plan.landmarks.filter((m) => m.goal)) mark(name, at, "goal", 4);
  const step = roundStep(Math.max(duration, 0.1) / 6);
  for (let count = 0; count * step <= duration; count++) {
    const row = rowAt(timeline, count * step);
    if (row !== null) mark(`${Number(timeline.time[row].toFixed(1))} s`, track[row], "time", 2);
  }
  for (const { name, at } of plan.landmarks.filter((m) => !m.goal)) mark(name, at, "landmark", 2);
}

/** @param {(Point | null)[]} points @param {Point} to */
function rowNear(points, [x, y]) {
  const distances = points.map((point) =>
    point ? Math.hypot(point[0] - x, point[1] - y) : Infinity,
  );
  return distances.indexOf(distances.reduce((a, b) => Math.min(a, b), TAP_REACH));
}

/** An arrow where the heading is known, else a ring.
 * @param {Element} marker @param {Point | null} point @param {number | null} heading */
function moveMarker(marker, point, heading) {
  const shape =
    heading === null ? "M-5 0a5 5 0 1 0 10 0a5 5 0 1 0 -10 0" : "M11 0L-7 8L-3 0L-7 -8Z";
  const turn = (-(heading ?? 0) * 180) / Math.PI;
  assign(marker, { d: point ? shape : "", transform: `translate(${point ?? 0}) rotate(${turn})` });
}
