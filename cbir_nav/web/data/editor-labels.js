// Room for labels: each lies whole on the plan, and covers no other.

/** @import { Box, Point } from "./editor-types" */

/** Right and left first, then the corners, then above and below. */
const WAYS = [
  [1, 0],
  [-1, 0],
  [1, -1],
  [1, 1],
  [-1, -1],
  [-1, 1],
  [0, -1],
  [0, 1],
];
const MARGIN = 2;

export class Room {
  /**
   * @param {Point} size
   * @param {Box[]} taken
   */
  constructor(size, taken) {
    this.size = size;
    this.taken = [...taken];
  }

  /**
   * Takes a free box beside the anchor, at the first of the `reaches` that has one.
   * @param {Point} anchor
   * @param {Point} size
   * @param {number[]} reaches
   */
  take([x, y], [width, height], reaches, corners = true) {
    const ways = WAYS.filter(([across, down]) => corners || !(across && down));
    for (const reach of reaches) {
      for (const [across, down] of ways) {
        const left = x + across * (reach + width / 2) - width / 2;
        const top = y + down * (reach + height / 2) - height / 2;
        /** @type {Box} */
        const box = [across ? left : this.#within(left, width), top, width, height];
        if (this.#isFree(box)) {
          this.taken.push(box);
          return box;
        }
      }
    }
    return undefined;
  }

  /** Keeps labels off a symbol. @type {(at: Point, radius: number) => void} */
  keepClear = ([x, y], radius) => {
    this.taken.push([x - radius, y - radius, 2 * radius, 2 * radius]);
  };

  /** @type {(left: number, width: number) => number} */
  #within = (left, width) => Math.max(MARGIN, Math.min(left, this.size[0] - width - MARGIN));

  /** @param {Box} box */
  #isFree([left, top, width, height]) {
    const [right, bottom] = [left + width + MARGIN, top + height + MARGIN];
    if (left < 0 || top < 0 || right > this.size[0] || bottom > this.size[1]) return false;
    return !this.taken.some(
      ([x, y, w, h]) => x < right && y < bottom && left < x + w + MARGIN && top < y + h + MARGIN,
    );
  }
}
