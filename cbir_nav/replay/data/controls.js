/** @import { Report, State, View } from "./types.js" */
import { assign, one, write } from "./dom.js";
import { isListed, lastUpTo, seconds } from "./times.js";

/** The time control: its buttons, its slider and the keys.
 * @type {View} */
export function controls(report, store) {
  const slider = one("#time", HTMLInputElement);
  const play = one("#play", HTMLButtonElement);
  const earlier = one("#earlier", HTMLButtonElement);
  const later = one("#later", HTMLButtonElement);
  const clock = one("#clock", HTMLElement);
  const sound = document.querySelector("#sound");

  function toggle() {
    const { playing, time } = store.get();
    store.set({ playing: !playing, time: !playing && time >= report.duration ? 0 : time });
  }

  /** @param {number} way */
  function toEntry(way) {
    const entry = nextEntry(report, store.get(), way);
    if (entry) store.jump({ time: entry.start, playing: false });
  }

  /** @param {KeyboardEvent} event */
  function actionOf(event) {
    const onSlider = event.target === slider;
    const time = timeAfterKey(report, store.get().time, event, onSlider);
    if (time !== undefined) return () => store.set({ time, playing: false });
    if (event.key === " " && (onSlider || event.target === document.body)) return toggle;
    return { k: toggle, p: () => toEntry(-1), n: () => toEntry(1) }[event.key.toLowerCase()];
  }

  play.addEventListener("click", toggle);
  earlier.addEventListener("click", () => toEntry(-1));
  later.addEventListener("click", () => toEntry(1));
  sound?.addEventListener("click", () => store.set({ sound: !store.get().sound }));
  slider.addEventListener("input", () => store.set({ time: slider.valueAsNumber, playing: false }));
  addEventListener("keydown", (event) => {
    const action = event.altKey || event.ctrlKey || event.metaKey ? undefined : actionOf(event);
    if (action) event.preventDefault();
    action?.();
  });

  return (state) => {
    slider.valueAsNumber = state.time;
    // A screen reader would read every value out, over the speech.
    if (!state.playing) assign(slider, { "aria-valuetext": seconds(state.time) });
    write(clock, seconds(state.time));
    write(play, state.playing ? "Pause" : "Play");
    assign(earlier, { "aria-disabled": `${!nextEntry(report, state, -1)}` });
    assign(later, { "aria-disabled": `${!nextEntry(report, state, 1)}` });
    if (sound) assign(sound, { "aria-pressed": `${state.sound}` });
  };
}

/** @param {Report} report @param {State} state @param {number} way */
function nextEntry(report, state, way) {
  const beyond = report.entries.filter(
    (e) => isListed(e, state) && (e.start - state.time) * way > 0,
  );
  return beyond.at(way > 0 ? 0 : -1);
}

/** The keys that otherwise scroll the page move the time only while the slider has the focus.
 * @param {Report} report @param {number} time @param {KeyboardEvent} event
 * @param {boolean} onSlider */
function timeAfterKey({ timeline, duration }, time, event, onSlider) {
  const row = lastUpTo(timeline.time, time);
  const back = event.shiftKey ? time - 1 : (timeline.time.findLast((at) => at < time) ?? 0);
  const on = event.shiftKey ? time + 1 : (timeline.time[row + 1] ?? duration);
  const anywhere = { ArrowLeft: back, ArrowRight: on };
  const page = duration / 10;
  const rest = { ArrowDown: back, ArrowUp: on, PageDown: time - page, PageUp: time + page };
  /** @type {Record<string, number | undefined>} */
  const times = onSlider ? { ...anywhere, ...rest, Home: 0, End: duration } : anywhere;
  return times[event.key];
}
