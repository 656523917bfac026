/** @import { Report, View } from "./types.js" */
import { assign, one, write } from "./dom.js";
import { isCurrent, phraseAt, rowAt, seconds } from "./times.js";

const TICK_WORDS = ["tick on", "double knock", "tick silent"];

/** The two lines under the slider: what is being said, and how things stand.
 * @type {View} */
export function nowLines(report) {
  const said = document.querySelector("#said");
  const standing = one("#standing", HTMLElement);
  return ({ time, playing }) => {
    write(standing, standingAt(report, time));
    if (!said) return;
    const phrase = phraseAt(report, time);
    write(said, phrase ? `“${phrase.text}”` : "Nothing is being said");
    assign(said, {
      class: phrase ? `speaking ${phrase.warns ? "warning" : ""}` : "",
      "aria-live": playing ? "off" : "polite",
    });
  };
}

/** @param {Report} report @param {number} time */
function standingAt(report, time) {
  const { timeline } = report;
  const row = rowAt(timeline, time);
  const faults = report.entries.filter((e) => e.kind === "fault" && isCurrent(report, e, time));
  const parts = row === null ? ["No frame"] : frameWords(report, row, time);
  if (faults.length) parts.push(faults.length > 1 ? `${faults.length} faults` : "1 fault");
  return parts.join(" · ");
}

/** @param {Report} report @param {number} row @param {number} time */
function frameWords({ timeline, frames, statuses, ticks }, row, time) {
  const [status, tick] = [timeline.status[row], timeline.tick[row]];
  const from = time - timeline.time[row] > 0.2 ? ` (${seconds(timeline.time[row])})` : "";
  return [
    `Frame ${timeline.frame[row] + 1} of ${frames}${from}`,
    ...(status === null ? [] : [statuses[status]]),
    ...(tick === null || !ticks ? [] : [TICK_WORDS[tick]]),
  ];
}
