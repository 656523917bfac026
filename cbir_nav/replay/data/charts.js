/** @import { Draw, Line, Report, Store, View } from "./types.js" */
import { grid, linearAxis, logAxis, scrubbable, timeAxis } from "./axes.js";
import { assign, atEachWidth, html, key, linePath, one, svg, write } from "./dom.js";
import { eachRow, rowAt } from "./times.js";

const CHART_HEIGHT = 170;

/** Each chart over time, with a cursor, and its values there in the legend.
 * @type {View} */
export function chartViews(report, store) {
  const draws = Object.entries(report.timeline.charts)
    .filter(([, lines]) => lines.length)
    .map(([name, lines]) => chartView(one(`#${name}`, HTMLElement), lines, report, store));
  return (state) => {
    for (const draw of draws) draw(state);
  };
}

/** @param {HTMLElement} section @param {Line[]} lines @param {Report} report @param {Store} store
 * @returns {Draw} */
function chartView(section, lines, { timeline, duration }, store) {
  const chart = one("svg", SVGElement, section);
  const { unit, scale } = chart.dataset;
  const readings = lines.map(() => html("b", {}));
  one(".legend", HTMLElement, section).append(
    ...lines.map((line, k) => key(`line ${line.style}`, `${line.label} `, readings[k])),
  );
  scrubbable(chart, duration, store);
  const known = lines.flatMap((line) => line.values.filter((value) => value !== null));
  const [least, most] = [
    known.reduce((a, b) => Math.min(a, b)),
    known.reduce((a, b) => Math.max(a, b)),
  ];
  return atEachWidth(chart, (width) => {
    const [x, bottom] = [timeAxis(duration, width), CHART_HEIGHT - 22];
    const y =
      scale === "log"
        ? logAxis(least, most, bottom, 8)
        : linearAxis(0, most * 1.05 || 1, bottom, 8, 22);
    const paths = lines.map(({ style, values }) => {
      const points = eachRow(timeline, (row) => {
        const value = values[row];
        return value === null ? null : [x.place(timeline.time[row]), y.place(value)];
      });
      return svg("path", { class: `line ${style}`, d: linePath(points) });
    });
    const cursor = svg("path", { class: "cursor" });
    assign(chart, { height: CHART_HEIGHT });
    chart.replaceChildren(...grid(x, y, " s", ` ${unit}`), ...paths, cursor);
    return ({ time }) => {
      assign(cursor, { d: `M${x.place(time)} 0V${bottom}` });
      const row = rowAt(timeline, time);
      lines.forEach(({ values }, k) => {
        const value = row === null ? null : values[row];
        write(readings[k], value === null ? "–" : `${reading(value)} ${unit}`);
      });
    };
  });
}

/** @param {number} value */
function reading(value) {
  return value.toFixed(value < 0.1 ? 3 : value < 1 ? 2 : 1);
}
