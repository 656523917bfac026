/** @import { Report, View } from "./types.js" */

const MOST_DRIFT = 0.3;
const LONGEST_STEP = 1; // A hidden tab gets no animation frames.

/** Moves the time on while the state says so, and keeps the sound with it.
 * @type {View} */
export function player(report, store) {
  const audio = document.querySelector("audio");
  let [request, steppedAt] = [0, 0];

  function step() {
    const now = performance.now();
    const moved = store.get().time + Math.min((now - steppedAt) / 1000, LONGEST_STEP);
    const time = report.cuts.find(([from, to]) => from < moved && moved < to)?.[1] ?? moved;
    steppedAt = now;
    request = requestAnimationFrame(step);
    store.set({ time, playing: time < report.duration });
  }

  if (audio?.dataset.whole) useWhole(audio, audio.dataset.whole);
  document.addEventListener("visibilitychange", () => {
    if (store.get().playing) store.set({ playing: false });
  });
  let wasPlaying = false;
  return ({ time, playing, sound }) => {
    if (playing && !wasPlaying) {
      steppedAt = performance.now();
      request = requestAnimationFrame(step);
    }
    if (!playing) cancelAnimationFrame(request);
    const lastPhraseGoesOn = wasPlaying && time === report.duration;
    if (audio && playing && sound) follow(audio, heardAt(report, time), !wasPlaying);
    else if (!lastPhraseGoesOn) audio?.pause();
    wasPlaying = playing;
  };
}

/** The page holds only the sound's beginning, so prefer the file beside it, if that is there.
 * @param {HTMLAudioElement} audio @param {string} name */
function useWhole(audio, name) {
  new Audio(name).addEventListener("loadedmetadata", () => audio.setAttribute("src", name));
}

/** @param {Report} report @param {number} time */
function heardAt({ cuts }, time) {
  return cuts.reduce((heard, [from, to]) => heard - Math.max(Math.min(time, to) - from, 0), time);
}

/** @param {HTMLAudioElement} audio @param {number} heard @param {boolean} begins */
function follow(audio, heard, begins) {
  if (heard >= audio.duration) {
    audio.pause();
    return;
  }
  const drifted = !audio.seeking && Math.abs(audio.currentTime - heard) > MOST_DRIFT;
  if (begins || audio.paused || drifted) audio.currentTime = heard;
  // A pause before the sound has begun rejects the promise.
  if (audio.paused) audio.play().catch(() => {});
}
