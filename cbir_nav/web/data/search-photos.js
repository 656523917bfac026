// Uploaded photos do not fit in the address. The browser keeps the latest, and the address a key.

import { request } from "./common.js";

/** @typedef {{name: string, content: Blob, preview: Blob}} Photo */

const KEPT = 20;
const STORE = "photos";

/** @type {Map<string, Photo>} This tab's own, for a browser that stores nothing. */
const held = new Map();

/**
 * Keeps a file that the server can read and returns its key, or throws the server's reason.
 * @param {File} file
 */
export async function keepPhoto(file) {
  if (!file.size) throw new Error("the file is empty");
  const preview = await (await request("api/preview", { method: "POST", body: file })).blob();
  // A copy, since the file may be moved before the search is opened again.
  const photo = { name: file.name, content: new Blob([await file.arrayBuffer()]), preview };
  const key = Date.now().toString(36) + Math.random().toString(36).slice(2, 6); // Sorts by age.
  held.set(key, photo);
  for (const old of [...held.keys()].slice(0, -KEPT)) held.delete(old);
  await save(key, photo).catch(() => {});
  return key;
}

/**
 * @param {string} key
 * @returns {Promise<Photo>}
 */
export async function keptPhoto(key) {
  const photo = held.get(key) ?? (await use((store) => store.get(key)).catch(() => null));
  if (!photo)
    throw new Error("this browser does not have the photo. Choose it again, or remove it");
  return photo;
}

/**
 * @param {string} key
 * @param {Photo} photo
 */
async function save(key, photo) {
  const keys = await use((store) => store.getAllKeys());
  await use((store) => {
    for (const old of keys.slice(0, 1 - KEPT)) store.delete(old);
    return store.put(photo, key);
  });
}

/**
 * One transaction.
 * @template T
 * @param {(store: IDBObjectStore) => IDBRequest<T>} action
 * @returns {Promise<T>}
 */
async function use(action) {
  /** @type {IDBDatabase} */
  const database = await new Promise((resolve, reject) => {
    const opening = indexedDB.open("cbir_nav");
    opening.onupgradeneeded = () => opening.result.createObjectStore(STORE);
    opening.onsuccess = () => resolve(opening.result);
    opening.onerror = () => reject(opening.error);
  });
  return new Promise((resolve, reject) => {
    const transaction = database.transaction(STORE, "readwrite");
    const asked = action(transaction.objectStore(STORE));
    transaction.oncomplete = () => resolve(asked.result);
    transaction.onabort = () => reject(transaction.error);
    database.close();
  });
}
