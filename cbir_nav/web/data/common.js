/**
 * The page's element of that id.
 * @template {HTMLElement} [T=HTMLElement]
 * @param {string} id
 * @param {new () => T} [kind] What it must be.
 * @returns {T}
 */
export function byId(id, kind) {
  const element = document.getElementById(id);
  if (!(element instanceof (kind ?? HTMLElement))) throw new Error(`the page has no ${id}`);
  return /** @type {T} */ (element);
}

/**
 * A new element. Children that are strings become text, so no name or note is ever read as HTML.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {...(Node | string)} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

/**
 * The server's response. A refusal is thrown as an error, with the fields of its JSON.
 * @param {string} address
 * @param {RequestInit} [options]
 */
export async function request(address, options) {
  const response = await fetch(address, options).catch(() => {
    throw new Error("the server does not answer: is cbir-nav serve still running?");
  });
  if (response.ok) return response;
  const refusal = await response.json().catch(() => ({ error: response.statusText }));
  throw Object.assign(new Error(refusal.error), refusal);
}

/**
 * The server's answer in JSON.
 * @param {string} address
 * @param {RequestInit} [options]
 */
export const ask = async (address, options) => (await request(address, options)).json();

/** @param {unknown} error */
export const reasonOf = (error) => (error instanceof Error ? error.message : String(error));

/**
 * @param {"thumbnail" | "original"} kind
 * @param {string} image
 */
export const pictureAddress = (kind, image) => `${kind}?${new URLSearchParams({ image })}`;

/** @param {number[]} pair A latitude and a longitude. */
export const degrees = (pair) => pair.map((value) => value.toFixed(6)).join(", ");

/**
 * Where an event happened in an element, as shares of its width and height.
 * @param {MouseEvent} event
 * @param {Element} element
 */
export function shares(event, element) {
  const box = element.getBoundingClientRect();
  return [(event.clientX - box.left) / box.width, (event.clientY - box.top) / box.height];
}

/**
 * @param {HTMLElement} cursor
 * @param {number[]} at Shares of its parent's width and height.
 */
export function moveCursor(cursor, [across, down]) {
  Object.assign(cursor.style, { left: `${100 * across}%`, top: `${100 * down}%` });
}
