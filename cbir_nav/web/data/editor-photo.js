// Where in the map a chosen or dropped photo was taken.

import { byId } from "./common.js";
import { input, whereabouts } from "./editor-dom.js";
import { reveal } from "./editor-plan.js";
import { ask, Refusal, working } from "./editor-server.js";
import { update } from "./editor-state.js";

/** @import { Photo, Point } from "./editor-types" */

const IF_LOST =
  "Try a sharp photo of the mapped street, as the camera saved it. If it has no lens data, " +
  "start cbir-nav serve with --camera.";

/** @type {File | undefined} */
let latest;

export function startPhoto() {
  byId("start-photo").onclick = () => input("photo").click();
  input("photo").onchange = () => {
    place(input("photo").files?.[0]);
    input("photo").value = "";
  };
  addEventListener("dragover", (event) => event.preventDefault());
  addEventListener("drop", (event) => {
    event.preventDefault();
    place(event.dataTransfer?.files[0]);
  });
}

/** @param {File} [file] */
async function place(file) {
  if (!file) return;
  latest = file;
  update({ photo: null, status: "" });
  /** @type {Photo | Refusal} */
  const photo = await working(`Placing ${file.name}…`, ask("localize", file)).catch(
    (error) => error,
  );
  if (file !== latest) return;
  if (photo instanceof Refusal) {
    update({ error: `${file.name} cannot be used: ${photo.message}. Choose another photo.` });
  } else if (photo.at) {
    update({ photo, status: `${file.name} ${inWords({ ...photo, at: photo.at })}.` });
    reveal([photo.at]);
  } else update({ error: `${file.name} was not placed: ${photo.reason}. ${IF_LOST}` });
}

/** @param {number} sigma_m */
const about = (sigma_m) => `about ${Number(Math.max(sigma_m, 0.01).toPrecision(1))} m`;

/** @param {Photo & { at: Point }} photo */
function inWords(photo) {
  const { reason, radius_m, heading_deg = 0, sigma_m = 0, earth_sigma_m } = photo;
  const where = whereabouts(photo);
  if (radius_m)
    return `is not confirmed (${reason}), but is probably within ${Math.ceil(radius_m)} m of ${where}`;
  const error = `The error is ${about(sigma_m)} in the map`;
  if (!photo.geo) return `was taken at ${where}. ${error}`;
  const onEarth = `the map's is ${about(earth_sigma_m ?? 0)} on the Earth`;
  return `was taken at ${where}, facing ${Math.round(heading_deg)}°. ${error}, and ${onEarth}`;
}
