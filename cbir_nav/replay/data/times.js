/** @import { Entry, Report, State, Timeline } from "./types.js" */

/** @param {number} time */
export function seconds(time) {
  return `${time.toFixed(1)} s`;
}

/** The index of the last of these ascending times that is not after `time`, or else 0.
 * @param {number[]} times @param {number} time */
export function lastUpTo(times, time) {
  let [low, high] = [0, times.length - 1];
  while (low < high) {
    const middle = Math.ceil((low + high) / 2);
    if (times[middle] <= time) low = middle;
    else high = middle - 1;
  }
  return low;
}

/** Whether the camera gave nothing for a while after this row.
 * @param {Timeline} timeline @param {number} row */
export function pausesAfter({ frame, time, gap }, row) {
  if (row === time.length - 1) return true;
  return frame[row + 1] === frame[row] + 1 && time[row + 1] - time[row] > gap;
}

/** The row that holds at `time`, or null within a pause of the camera.
 * @param {Timeline} timeline @param {number} time */
export function rowAt(timeline, time) {
  const row = lastUpTo(timeline.time, time);
  return pausesAfter(timeline, row) && time - timeline.time[row] > timeline.gap ? null : row;
}

/** Something for each row, with a null at each pause of the camera.
 * @template T
 * @param {Timeline} timeline @param {(row: number) => T | null} of */
export function eachRow(timeline, of) {
  return timeline.time.flatMap((_, row) =>
    pausesAfter(timeline, row) ? [of(row), null] : [of(row)],
  );
}

/**
 * The stored item to show at `time`, and whether it is of the very frame that holds then.
 * @template {{time: number}} T
 * @param {T[]} items @param {Timeline} timeline @param {number} time
 */
export function storedFor(items, timeline, time) {
  const row = rowAt(timeline, time);
  const isKnown = row !== null && (timeline.frame[row + 1] ?? 0) <= timeline.frame[row] + 1;
  const wanted = isKnown ? timeline.time[row] : time;
  const item =
    items.find((stored) => stored.time === wanted) ??
    items.reduce((a, b) => (Math.abs(b.time - time) < Math.abs(a.time - time) ? b : a));
  return { item, isNow: item.time === wanted };
}

/** @param {Report} report @param {Entry} entry @param {number} time */
export function isCurrent(report, entry, time) {
  if (time < entry.start) return false;
  return time < entry.end || time === entry.start || entry.end === report.duration;
}

/** @param {Entry} entry @param {State} state */
export function isListed(entry, { show }) {
  return show === "all" || show === entry.kind;
}

const PHRASE_LINGERS = 4;

/** The phrase that began last, if that was a moment ago.
 * @param {Report} report @param {number} time */
export function phraseAt(report, time) {
  const last = report.entries.findLast((entry) => entry.kind === "phrase" && entry.start <= time);
  return last && time - last.start < PHRASE_LINGERS ? last : undefined;
}
