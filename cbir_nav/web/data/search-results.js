// The cards of one page of results, the list of marks, and the picture that is open.

import { byId, degrees, make, pictureAddress } from "./common.js";
import { allMarks, MARKS } from "./search-state.js";

/** @import { Answer, Hit } from "./search-answers.js" */
/** @import { Mark, State } from "./search-state.js" */

/**
 * @typedef {object} Actions
 * @property {(image: string) => void} view
 * @property {(image: string) => void} searchBy
 * @property {(image: string, mark: Mark | null) => void} mark
 */

const PAGE_SIZE = 24;
const MARK_WORDS = { like: "More like this", dislike: "Not like this" };

/**
 * The page to show, which the answer may have too few results to reach, and how many there are.
 * @param {State} state
 * @param {Answer} answer
 */
export function paging(state, answer) {
  const pages = Math.ceil(answer.results.length / PAGE_SIZE);
  return { page: Math.max(Math.min(state.page, pages), 1), pages };
}

export class Results {
  #list = byId("results", HTMLOListElement);
  /** @type {{answer: Answer, page: number} | null} */
  #shown = null;
  #actions;

  /** @param {Actions} actions */
  constructor(actions) {
    this.#actions = actions;
  }

  /**
   * @param {State} state
   * @param {Answer | null} answer While there is none, the last cards stay, dimmed and out of use.
   */
  show(state, answer) {
    this.#list.inert = !answer;
    const { page, pages } = answer ? paging(state, answer) : { page: 1, pages: 0 };
    byId("previous", HTMLButtonElement).disabled = page === 1;
    byId("next", HTMLButtonElement).disabled = page >= pages;
    byId("notes").textContent = answer?.notes ?? "";
    if (answer) {
      byId("pages").hidden = pages < 2;
      this.#showCards(state, answer, page);
    }
    this.#showMarks(state);
    showViewed(state.viewed, answer);
  }

  /**
   * Cards are made only when they change, so that marking one leaves the focus on it.
   * @param {State} state
   * @param {Answer} answer
   * @param {number} page
   */
  #showCards({ source }, answer, page) {
    if (this.#shown?.answer === answer && this.#shown.page === page) return;
    this.#shown = { answer, page };
    const hits = answer.results.slice((page - 1) * PAGE_SIZE, page * PAGE_SIZE);
    const asked = source?.kind === "image" ? source.id : null;
    this.#list.start = (page - 1) * PAGE_SIZE + 1;
    this.#list.replaceChildren(...hits.map((hit) => this.#card(hit, hit.image === asked)));
  }

  /**
   * @param {Hit} hit
   * @param {boolean} isSource
   */
  #card(hit, isSource) {
    const { image } = hit;
    const link = make("a", { href: pictureAddress("original", image) }, thumbnail(image), image);
    link.onclick = (event) => {
      if (event.ctrlKey || event.metaKey || event.shiftKey) return;
      event.preventDefault();
      this.#actions.view(image);
    };
    const controls = isSource
      ? [make("p", { className: "hint" }, "You are searching by this picture.")]
      : [
          ...MARKS.map((mark) => this.#toggle(image, mark)),
          button("Search by this", image, () => this.#actions.searchBy(image)),
        ];
    const lines = facts(hit).map((fact) => make("p", { className: "hint" }, fact));
    return make("li", {}, link, ...lines, make("div", { className: "actions" }, ...controls));
  }

  /**
   * @param {string} image
   * @param {Mark} mark
   */
  #toggle(image, mark) {
    const toggle = button(MARK_WORDS[mark], image, () =>
      this.#actions.mark(image, toggle.ariaPressed === "true" ? null : mark),
    );
    return Object.assign(toggle, { className: mark, name: mark, value: image });
  }

  /** @param {State} state */
  #showMarks(state) {
    const marks = allMarks(state);
    for (const toggle of this.#list.querySelectorAll("button")) {
      if (toggle.name) toggle.ariaPressed = String(marks.get(toggle.value) === toggle.name);
    }
    const list = byId("marks");
    const key = JSON.stringify([...marks]);
    if (list.dataset.marks === key) return;
    list.dataset.marks = key;
    const items = [...marks].map(([image, mark]) =>
      make(
        "li",
        { className: mark },
        thumbnail(image),
        make("span", {}, make("strong", {}, MARK_WORDS[mark]), image),
        button("Take back", image, () => this.#actions.mark(image, null)),
      ),
    );
    list.replaceChildren(...items);
  }
}

/**
 * @param {string} image
 * @param {Answer | null} answer
 */
function showViewed(image, answer) {
  const viewer = byId("viewer", HTMLDialogElement);
  if (!image) return viewer.close();
  const hit = answer?.results.find((result) => result.image === image);
  const address = pictureAddress("original", image);
  byId("viewer-title").textContent = image;
  byId("viewed-facts").textContent = hit ? facts(hit).join(" · ") : "";
  byId("viewed", HTMLImageElement).src = address;
  byId("original", HTMLAnchorElement).href = address;
  byId("on-plan", HTMLAnchorElement).hash =
    `${new URLSearchParams({ page: "picture", name: image })}`;
  if (!viewer.open) viewer.showModal();
}

/** @param {Hit} hit */
function facts(hit) {
  const { image, distance, label, latitude, longitude, distance_m, landmarks } = hit;
  return [
    distance !== null && `Distance ${Number(distance.toFixed(6)).toPrecision(3)}`,
    !image.startsWith(`${label}/`) && label,
    latitude !== undefined && longitude !== undefined && degrees([latitude, longitude]),
    distance_m !== undefined && `${Math.round(distance_m)} m away`,
    landmarks && `Landmarks: ${landmarks.join(", ")}`,
    hit.keywords?.replaceAll("_", " "),
    hit.notes,
  ].flatMap((fact) => fact || []);
}

/** @param {string} image */
const thumbnail = (image) => make("img", { src: pictureAddress("thumbnail", image), alt: "" });

/**
 * @param {string} text
 * @param {string} image
 * @param {() => void} onclick
 */
function button(text, image, onclick) {
  return make("button", { type: "button", ariaLabel: `${text}: ${image}`, onclick }, text);
}
