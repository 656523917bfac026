// The picture that is being searched by, shown above its results.

import { byId, pictureAddress } from "./common.js";
import { keptPhoto } from "./search-photos.js";
import { strokesAsPng } from "./strokes.js";

/** @import { Source, State } from "./search-state.js" */
/** @import { Stroke } from "./strokes.js" */

const preview = byId("preview", HTMLImageElement);
let latest = "";

/** @param {State} state */
export async function showSource({ source, strokes }) {
  const key = JSON.stringify([source, strokes]);
  if (key === latest) return;
  latest = key;
  const { name, picture } = source ? await describe(source, strokes) : { name: "", picture: null };
  if (key !== latest) return;
  byId("source").hidden = !source;
  byId("source-name").textContent = name;
  URL.revokeObjectURL(preview.src);
  if (!picture) preview.removeAttribute("src");
  else preview.src = picture instanceof Blob ? URL.createObjectURL(picture) : picture;
}

/**
 * @param {Source} source
 * @param {Stroke[]} strokes
 */
async function describe({ kind, id }, strokes) {
  if (kind === "image") return { name: id, picture: pictureAddress("thumbnail", id) };
  if (kind === "drawing") return { name: "your drawing", picture: await strokesAsPng(strokes) };
  const photo = await keptPhoto(id).catch(() => null);
  return { name: photo?.name ?? "a photo that is not here", picture: photo?.preview };
}
