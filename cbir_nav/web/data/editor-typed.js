// What has been typed and not saved. It outlasts other pages, other writers and a reload.

import { byId } from "./common.js";
import { state, update, watch } from "./editor-state.js";

/** @typedef {Record<string, string>} Values */

/** The key of a landmark's or a path's typing. @type {(page: string, name: string) => string} */
export const keyOf = (page, name) => `${page}:${name}`;

/** @type {(key: string, values: Values) => void} */
const keep = (key, values) => update({ typed: { ...state.typed, [key]: values } });

/** @param {string} key */
export const forget = (key) => keep(key, {});

/** @type {(values: Values, from: Values) => Values} */
const differing = (values, from) =>
  Object.fromEntries(Object.entries(values).filter(([field, value]) => value !== from[field]));

/**
 * Draws a form's named fields: what was typed under `key`, or else what is `stored`.
 * @param {string} id
 * @param {() => string} key
 * @param {() => Values | undefined} stored Undefined while the form is not open.
 */
export function typedForm(id, key, stored) {
  const form = byId(id, HTMLFormElement);
  const fields = /** @type {HTMLInputElement[]} */ ([...form.querySelectorAll("[name]")]);
  const typed = () => state.typed[key()] ?? {};
  const changes = () => differing(typed(), stored() ?? {});
  for (const field of fields) {
    field.addEventListener("input", () => {
      const values = { ...typed(), [field.name]: field.value };
      // During a save, the stored value may be about to change.
      keep(key(), state.busy ? values : differing(values, stored() ?? {}));
    });
  }
  watch(
    () => [key(), JSON.stringify(stored()), state.typed],
    () => {
      const values = { ...stored(), ...typed() };
      for (const field of fields) {
        const value = values[field.name] ?? "";
        if (field.value !== value) field.value = value;
      }
      form.querySelector(".unsaved")?.toggleAttribute("hidden", !Object.keys(changes()).length);
    },
  );
  return {
    /** Only these are sent, so no other writer's change is lost. */
    changes,
    /** Call it as a save begins, and its result once stored: later typing moves to that key. */
    sending() {
      const [from, sent] = [key(), { ...stored(), ...typed() }];
      /** @param {string} to */
      return (to) => {
        const later = differing(state.typed[from] ?? {}, sent);
        forget(from);
        keep(to, later);
      };
    },
  };
}
