export const byId = (id) => document.getElementById(id);

// Children that are strings become text, so no name or note is ever read as HTML.
export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

export async function ask(address, options) {
  const response = await fetch(address, options).catch(() => {
    throw new Error("the server does not answer: is cbir-nav serve still running?");
  });
  const answer = await response.json().catch(() => ({ error: response.statusText }));
  if (!response.ok) throw Object.assign(new Error(answer.error), answer);
  return answer;
}

export const pictureAddress = (kind, image) => `${kind}?${new URLSearchParams({ image })}`;

export const degrees = (pair) => pair.map((value) => value.toFixed(6)).join(", ");

// Where an event happened in an element, as shares of its width and height.
export function shares(event, element) {
  const box = element.getBoundingClientRect();
  return [(event.clientX - box.left) / box.width, (event.clientY - box.top) / box.height];
}

export function moveCursor(cursor, [across, down]) {
  Object.assign(cursor.style, { left: `${100 * across}%`, top: `${100 * down}%` });
}
