/** @import { Report, View } from "./types.js" */
import { grid, scrubbable, timeAxis } from "./axes.js";
import { assign, atEachWidth, key, one, svg } from "./dom.js";
import { pausesAfter } from "./times.js";

/** @typedef {{style: string, start: number, end: number}} Stretch */

const RIBBON_STEP = 20;
const TICK_STYLES = ["tick", "knock", "silent"];
/** @type {Record<string, string>} */
const RIBBON_KEYS = {
  fix: "pose: fix",
  tracked: "pose: tracked",
  carried: "pose: carried",
  coarse: "no pose: coarse",
  lost: "no pose: lost",
  tick: "tick or tone",
  knock: "double knock",
  silent: "tick silent",
};

/** The pose's status, the tick, the faults, the hazards and the phrases along one time axis.
 * @type {View} */
export function ribbonView(report, store) {
  const section = one("#status", HTMLElement);
  const chart = one("svg", SVGElement, section);
  const ribbons = ribbonsOf(report).filter(([, stretches]) => stretches.length);
  const styles = new Set(ribbons.flatMap(([, stretches]) => stretches.map((s) => s.style)));
  const keys = Object.entries(RIBBON_KEYS).filter(([style]) => styles.has(style));
  one(".legend", HTMLElement, section).append(...keys.map(([s, name]) => key(`area ${s}`, name)));
  section.hidden = !ribbons.length;
  scrubbable(chart, report.duration, store);
  return atEachWidth(chart, (width) => {
    const [x, bottom] = [timeAxis(report.duration, width), ribbons.length * RIBBON_STEP + 4];
    const rows = ribbons.flatMap(([name, stretches], k) => [
      svg("text", { class: "y", x: x.start - 5, y: k * RIBBON_STEP + 15 }, name),
      ...stretches.map(({ style, start, end }) => {
        const [left, y] = [x.place(start), k * RIBBON_STEP + 4];
        return svg("rect", {
          class: style,
          x: left,
          y,
          width: Math.max(x.place(end) - left, 2),
          height: 14,
        });
      }),
    ]);
    const cursor = svg("path", { class: "cursor" });
    assign(chart, { height: bottom + 22 });
    const upright = { place: Number, ticks: [], start: bottom, end: 0 };
    chart.replaceChildren(...grid(x, upright, " s"), ...rows, cursor);
    return ({ time }) => assign(cursor, { d: `M${x.place(time)} 0V${bottom}` });
  });
}

/** @param {Report} report @returns {[string, Stretch[]][]} */
function ribbonsOf(report) {
  /** @param {string} kind */
  const listed = (kind) =>
    report.entries.filter((e) => e.kind === kind).map((e) => ({ ...e, style: kind }));
  return [
    ["Pose", stretchesOf(report, report.timeline.status, report.statuses)],
    ["Tick", report.ticks ? stretchesOf(report, report.timeline.tick, TICK_STYLES) : []],
    ["Faults", listed("fault")],
    ["Hazards", listed("hazard")],
    ["Phrases", listed("phrase")],
  ];
}

/** Runs of one value. The last style is the worst, which a pause has, and which is drawn on top.
 * @param {Report} report @param {(number | null)[]} values @param {string[]} styles */
function stretchesOf({ timeline, duration }, values, styles) {
  /** @type {Stretch[]} */
  const runs = [];
  /** @param {string} style @param {number} start @param {number} end */
  function extend(style, start, end) {
    const last = runs.at(-1);
    if (last?.style === style && last.end === start) last.end = end;
    else runs.push({ style, start, end });
  }
  values.forEach((value, row) => {
    if (value === null) return;
    const [start, next] = [timeline.time[row], timeline.time[row + 1] ?? duration];
    const end = pausesAfter(timeline, row) ? Math.min(start + timeline.gap, next) : next;
    extend(styles[value], start, end);
    if (end < next) extend(styles[styles.length - 1], end, next);
  });
  return runs.sort((a, b) => styles.indexOf(a.style) - styles.indexOf(b.style));
}
