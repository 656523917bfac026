/** @import { Finding, Picture, Point, View } from "./types.js" */
import { ageLine } from "./age.js";
import { assign, atEachWidth, dotPath, html, key, one, svg } from "./dom.js";
import { labeller } from "./labels.js";
import { seconds, storedFor } from "./times.js";

/** @type {Record<string, [string, string]>} */
const FINDING_KEYS = {
  hazard: ["dot", "hazard's edge"],
  urgent: ["box", "closing in, or a stop signal"],
  mover: ["box", "person or vehicle"],
  thing: ["box", "other object"],
  landmark: ["dot", "landmark"],
};

/** The frame with its overlay, caption and legend.
 * @type {View} */
export function pictureView(report, store) {
  const section = one("#seen", HTMLElement);
  if (!report.pictures.length) return () => {};
  const showAge = ageLine(section, store);
  const toggle = one("#overlay", HTMLButtonElement);
  toggle.addEventListener("click", () => store.set({ overlay: !store.get().overlay }));
  return atEachWidth(one(".stage", HTMLElement, section), (width) => {
    /** @type {Picture | undefined} */
    let shown;
    return ({ time, overlay }) => {
      const stored = storedFor(report.pictures, report.timeline, time);
      showAge(stored, time);
      assign(toggle, { "aria-pressed": `${overlay}` });
      section.classList.toggle("bare", !overlay);
      if (stored.item === shown) return;
      shown = stored.item;
      drawPicture(section, shown, width);
      writeCaption(section, shown);
    };
  });
}

/** @param {HTMLElement} section @param {Picture} picture @param {number} width */
function drawPicture(section, picture, width) {
  const { size, overlay } = picture;
  const scale = width / size[0];
  const height = size[1] * scale;
  /** @param {number[]} pixel @returns {Point} */
  const place = ([x, y]) => [x * scale, y * scale];
  const alt = `The frame ${picture.name}, at ${seconds(picture.time)}`;
  assign(one("img", HTMLElement, section), {
    src: picture.photo,
    alt,
    width: size[0],
    height: size[1],
  });
  const layer = one(".stage svg", SVGElement, section);
  layer.replaceChildren(
    ...(picture.labels
      ? [svg("image", { href: picture.labels, width, height, preserveAspectRatio: "none" })]
      : []),
    svg("path", { class: "dots rim", d: dotPath(overlay.inliers.map(place)) }),
    svg("path", { class: "dots inlier", d: dotPath(overlay.inliers.map(place)) }),
    svg("path", { class: "dots obstacle", d: dotPath(overlay.feet.map(place)) }),
    ...overlay.findings.map((finding) => markOf(finding, place)),
  );
  const label = labeller(layer, { left: 0, top: 0, width, height });
  for (const finding of overlay.findings) {
    const at = anchorOf(finding);
    if (at) label(finding.text, place(at), finding.style);
  }
}

/** @param {Finding} finding @param {(pixel: number[]) => Point} place */
function markOf({ style, box, dots = [] }, place) {
  if (!box) return svg("path", { class: `dots ${style}`, d: dotPath(dots.map(place)) });
  const [[x, y], [right, bottom]] = [place(box), place(box.slice(2))];
  return svg("rect", { class: `box ${style}`, x, y, width: right - x, height: bottom - y });
}

/** A box's top, or the lowest dot, which on the ground is the nearest.
 * @param {Finding} finding */
function anchorOf({ box, dots = [] }) {
  return box ? [(box[0] + box[2]) / 2, box[1]] : dots.toSorted((a, b) => b[1] - a[1])[0];
}

/** @param {HTMLElement} section @param {Picture} picture */
function writeCaption(section, { overlay, classes }) {
  const { findings, remarks, inliers, feet } = overlay;
  one(".findings", HTMLElement, section).replaceChildren(
    ...findings.map((f) =>
      html("li", {}, anchorOf(f) ? f.text : `${f.text} (outside the picture)`),
    ),
  );
  one(".remarks", HTMLElement, section).textContent = remarks.join(" ");
  const areas = Object.entries(classes).map(([name, colour]) =>
    html("li", {}, html("i", { class: "key area", style: `color: ${colour}` }), name),
  );
  one(".legend", HTMLElement, section).replaceChildren(
    ...(inliers.length ? [key("dot inlier", "map point")] : []),
    ...(feet.length ? [key("dot obstacle", "obstacle's foot")] : []),
    ...Object.entries(FINDING_KEYS)
      .filter(([style]) => findings.some((finding) => finding.style === style && anchorOf(finding)))
      .map(([style, [shape, name]]) => key(`${shape} ${style}`, name)),
    ...areas,
  );
}
