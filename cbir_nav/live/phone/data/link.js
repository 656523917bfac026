/** The link to the computer, as protocol.py describes it. It is watched, and made anew if it drops. */

/**
 * @typedef {object} Hello
 * @property {"hello"} kind
 * @property {boolean} camera
 * @property {boolean} gps
 * @property {number} side_px
 * @property {number} rate_hz
 * @property {number} timeout_s
 * @property {Record<string, string>} keys
 * @property {string} lost_text
 * @property {string} lost_sound In base 64.
 */
/**
 * @typedef {Hello | {kind: "phrase", text: string} | {kind: "places", places: [string, string][]}} News
 */
/**
 * @typedef {object} Listener
 * @property {(news: News) => void} onNews
 * @property {(samples: ArrayBuffer) => boolean} onSound Returns whether it can be heard.
 * @property {(replaced: boolean) => void} onLoss
 */

const REPLACED = 4000;
const CONNECTING_MS = 5000;
const RETRY_MS = 300;
const CONFIRM_EVERY_S = 0.1;
/** Two clocks drift apart by less than this, in seconds a block. */
const DRIFT_S = 1e-5;

export class Link {
  /** @param {Listener} listener */
  constructor(listener) {
    this.listener = listener;
    /** @type {WebSocket | null} */
    this.socket = null;
    this.timer = 0;
    this.timeoutMs = CONNECTING_MS;
    /** The computer's clock less ours, by the quickest block so far. */
    this.offset = -Infinity;
    this.confirmed = 0;
    this.isSending = false;
    this.connect();
  }

  /** The computer's time, in seconds. */
  get now() {
    return performance.now() / 1000 + this.offset;
  }

  /** One picture is under way at a time, so that none grows old in a queue. */
  get wantsPicture() {
    return Number.isFinite(this.offset) && !this.isSending;
  }

  /** @param {{kind: string} & Record<string, unknown>} message */
  send(message) {
    if (this.socket?.readyState === WebSocket.OPEN) this.socket.send(JSON.stringify(message));
  }

  /**
   * @param {number[]} figures Its time, the up direction and the heading.
   * @param {Uint8Array<ArrayBuffer>} jpeg
   */
  sendPicture(figures, jpeg) {
    const head = new Uint8Array(new Float64Array(figures).buffer);
    const message = new Uint8Array(head.length + jpeg.length);
    message.set(head);
    message.set(jpeg, head.length);
    this.isSending = true;
    this.socket?.send(message);
  }

  close() {
    clearTimeout(this.timer);
    if (this.socket) Object.assign(this.socket, { onmessage: null, onclose: null }).close();
    this.socket = null;
    this.offset = -Infinity;
  }

  connect() {
    this.socket = new WebSocket(`wss://${location.host}/link${location.search}`);
    this.socket.binaryType = "arraybuffer";
    this.socket.onmessage = ({ data }) => this.receive(data);
    this.socket.onclose = ({ code }) => this.lose(code === REPLACED);
    this.isSending = false;
    this.confirmed = 0;
    this.expectWithin(CONNECTING_MS);
  }

  /** @param {boolean} replaced Whether another page has taken over. */
  lose(replaced) {
    this.close();
    if (!replaced) this.timer = setTimeout(() => this.connect(), RETRY_MS);
    this.listener.onLoss(replaced);
  }

  /**
   * A link that is out of range does not close: it only falls silent.
   * @param {number} ms
   */
  expectWithin(ms) {
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.lose(false), ms);
  }

  /** @param {string | ArrayBuffer} data */
  receive(data) {
    if (typeof data !== "string") return this.hear(data);
    const news = JSON.parse(data);
    if (news.kind === "hello") this.timeoutMs = 1000 * news.timeout_s;
    if (news.kind === "next") this.isSending = false;
    else this.listener.onNews(news);
  }

  /** @param {ArrayBuffer} block */
  hear(block) {
    const time = new DataView(block).getFloat64(0, true);
    this.offset = Math.max(this.offset - DRIFT_S, time - performance.now() / 1000);
    this.expectWithin(this.timeoutMs);
    if (this.listener.onSound(block.slice(8)) && time - this.confirmed >= CONFIRM_EVERY_S) {
      this.confirmed = time;
      this.send({ kind: "heard", time });
    }
  }
}
