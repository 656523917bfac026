// The data of page_data.py, and the page's state. Times are seconds since the first frame.

/** @typedef {[number, number]} Point */
/** @typedef {[number | null, number | null]} MaybePoint */
/** @typedef {{label: string, style: string, values: (number | null)[]}} Line */

/**
 * Columns, with a row for each kept frame. A long recording keeps only some.
 * @typedef {object} Timeline
 * @property {number} gap A longer wait between two frames is a pause of the camera.
 * @property {number[]} frame
 * @property {number[]} time
 * @property {(number | null)[]} status An index into `statuses`.
 * @property {(number | null)[]} tick 0 is the tick, 1 the double knock and 2 silence.
 * @property {(number | null)[]} heading Radians, counter-clockwise from x.
 * @property {Record<string, MaybePoint[]>} tracks
 * @property {Record<string, Line[]>} charts
 */

/** @typedef {{style: string, text: string, box?: number[], dots?: Point[]}} Finding */

/**
 * @typedef {object} Picture
 * @property {string} name
 * @property {number} time
 * @property {Point} size
 * @property {string} photo
 * @property {string | null} labels
 * @property {Record<string, string>} classes
 * @property {{findings: Finding[], inliers: Point[], feet: Point[], remarks: string[]}} overlay
 */

/**
 * Centimetres, with x ahead and y to the left. Ray k begins at `first + k * step` radians.
 * @typedef {object} TopView
 * @property {number} time
 * @property {number} reach
 * @property {number} first
 * @property {number} step
 * @property {number[]} obstacles
 * @property {number[]} free
 * @property {number[]} checked
 * @property {Point[]} hazards
 * @property {[string, number, number, number][]} objects Style, x, y and radius.
 */

/**
 * @typedef {object} Plan
 * @property {Point[]} points
 * @property {Point[][]} paths
 * @property {{name: string, at: Point, goal: boolean}[]} landmarks
 */

/** @typedef {{kind: string, start: number, end: number, text: string, warns: boolean}} Entry */

/**
 * @typedef {object} Report
 * @property {number} duration
 * @property {number} frames
 * @property {string[]} statuses
 * @property {boolean} ticks
 * @property {Timeline} timeline
 * @property {Plan} plan
 * @property {Picture[]} pictures
 * @property {TopView[]} views
 * @property {Entry[]} entries
 * @property {Point[]} cuts From when to when the recording is left out of the sound.
 */

/**
 * @typedef {object} State
 * @property {number} time
 * @property {boolean} playing
 * @property {boolean} sound
 * @property {boolean} overlay
 * @property {string} show The kind of entry that is listed, or "all".
 */

/**
 * @typedef {object} Store
 * @property {() => State} get
 * @property {(change: Partial<State>) => void} set
 * @property {(change: Partial<State>) => void} jump As `set`, but Back returns from it.
 */

/** @typedef {(state: State) => void} Draw */
/** @typedef {(report: Report, store: Store) => Draw} View */

export {};
