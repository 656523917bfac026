/** @import { Point, TopView, View } from "./types.js" */
import { ageLine } from "./age.js";
import { roundStep } from "./axes.js";
import { assign, atEachWidth, dotPath, one, svg } from "./dom.js";
import { storedFor } from "./times.js";

const SCAN_HEIGHT = 220;

/** The scans from above, with the camera at the bottom.
 * @type {View} */
export function scanView(report, store) {
  if (!report.views.length) return () => {};
  const section = one("#scan", HTMLElement);
  const chart = one("svg", SVGElement, section);
  const showAge = ageLine(section, store);
  return atEachWidth(chart, (width) => {
    assign(chart, { height: SCAN_HEIGHT });
    /** @type {TopView | undefined} */
    let shown;
    return ({ time }) => {
      const stored = storedFor(report.views, report.timeline, time);
      showAge(stored, time);
      if (stored.item === shown) return;
      shown = stored.item;
      chart.replaceChildren(...scanShapes(shown, width));
    };
  });
}

/** @param {TopView} view @param {number} width */
function scanShapes(view, width) {
  const { first, step, reach } = view;
  const last = first + step * view.obstacles.length;
  const widest = Math.max(-first, last);
  const behind = Math.max(-Math.cos(widest), 0);
  const across = Math.sin(Math.min(widest, Math.PI / 2));
  const scale = Math.min((SCAN_HEIGHT - 16) / (1 + behind), (width / 2 - 6) / across) / reach;
  const [cx, cy] = [width / 2, SCAN_HEIGHT - 10 - behind * reach * scale];
  /** @param {number[]} point @returns {Point} */
  const place = ([ahead, left]) => [cx - left * scale, cy - ahead * scale];
  /** @param {number} range @param {number} angle */
  const polar = (range, angle) => place([range * Math.cos(angle), range * Math.sin(angle)]);
  /** @param {number[]} ranges */
  const fan = (ranges) =>
    `M${cx} ${cy}${ranges.map((r, k) => `L${polar(r, first + k * step)}L${polar(r, first + (k + 1) * step)}`).join("")}Z`;
  const ringStep = roundStep(reach / 6);
  const rings = Array.from({ length: Math.floor(reach / ringStep) }, (_, k) => (k + 1) * ringStep);
  const feet = view.obstacles.flatMap((r, k) => (r ? [polar(r, first + (k + 0.5) * step)] : []));
  return [
    svg("path", { class: "unknown", d: fan(view.obstacles.map(() => reach)) }),
    svg("path", { class: "looks-free", d: fan(view.free) }),
    svg("path", { class: "checked", d: fan(view.checked) }),
    ...rings.map((r) => svg("path", { class: "ring", d: fan(view.obstacles.map(() => r)) })),
    ...rings.map((r) => {
      const [x, y] = polar(r, Math.max(first, -Math.PI / 2));
      return svg("text", { x: Math.min(x + 5, width - 32), y: y + 12 }, `${r / 100} m`);
    }),
    svg("path", { class: "dots obstacle", d: dotPath(feet) }),
    svg("path", { class: "dots hazard", d: dotPath(view.hazards.map(place)) }),
    ...view.objects.map(([style, ahead, left, radius]) => {
      const [x, y] = place([ahead, left]);
      return svg("circle", { class: `box ${style}`, cx: x, cy: y, r: Math.max(radius * scale, 5) });
    }),
    svg("path", { class: "here", d: `M${cx} ${cy - 7}l6 14l-6 -4l-6 4z` }),
  ];
}
