/** @import { Draw, Report } from "./types.js" */
import { chartViews } from "./charts.js";
import { controls } from "./controls.js";
import { one } from "./dom.js";
import { listView } from "./list.js";
import { nowLines } from "./now.js";
import { pictureView } from "./picture.js";
import { player } from "./player.js";
import { ribbonView } from "./ribbons.js";
import { scanView } from "./scan.js";
import { createStore } from "./state.js";
import { trackView } from "./track.js";

/** Every view is drawn from the one state, and changes nothing but that state. */
function start() {
  /** @type {Report} */
  const report = JSON.parse(one("#data", HTMLScriptElement).text);
  /** @type {Draw} */
  const drawAll = (state) => {
    for (const draw of draws) draw(state);
  };
  const store = createStore(report, drawAll);
  const views = [
    player,
    controls,
    nowLines,
    pictureView,
    scanView,
    trackView,
    ribbonView,
    chartViews,
    listView,
  ];
  const draws = views.map((view) => view(report, store));
  drawAll(store.get());
  // Later, since drawing changes the sizes that are observed.
  const redraw = () => requestAnimationFrame(() => drawAll(store.get()));
  new ResizeObserver(redraw).observe(one("#seen", HTMLElement));
}

start();
