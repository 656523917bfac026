/** Playing the computer's sound as it comes, and the phone's own word that it has stopped. */

const BLOCK_S = 0.02;
/** How far ahead sound is scheduled, so that an uneven link does not break it up. */
const LEAD_S = 0.06;

export class Sound {
  /** Make it in answer to a tap: a browser allows sound only then. */
  constructor() {
    this.context = new AudioContext({ latencyHint: "interactive", sampleRate: 22050 });
    /** When the next block begins, on the context's clock. */
    this.next = 0;
    /** @type {Set<AudioBufferSourceNode>} */
    this.sources = new Set();
  }

  get isPlaying() {
    return this.context.state === "running";
  }

  /** @param {ArrayBuffer} samples 16-bit left and right. None stand for a block of silence. */
  play(samples) {
    const now = this.context.currentTime;
    if (samples.byteLength) {
      if (this.next < now) this.next = now + LEAD_S;
      this.next += this.schedule(samples, this.next);
    } else if (this.next > now && this.next < now + LEAD_S) {
      this.next += BLOCK_S; // Any other silence is left out, which makes up for a delay.
    }
  }

  /**
   * Say this at once, in place of all that was to come.
   * @param {string} text
   * @param {ArrayBuffer} samples The same in the computer's voice, if it has one.
   */
  warn(text, samples) {
    this.hush();
    if (samples.byteLength && this.isPlaying) this.schedule(samples, 0);
    else speechSynthesis.speak(new SpeechSynthesisUtterance(text));
    navigator.vibrate?.([300, 100, 300]);
  }

  hush() {
    for (const source of this.sources) source.stop();
    speechSynthesis.cancel();
    this.next = 0;
  }

  /**
   * @param {ArrayBuffer} samples
   * @param {number} at
   * @returns {number} How many seconds it lasts.
   */
  schedule(samples, at) {
    const { context } = this;
    const pairs = new Int16Array(samples);
    const buffer = context.createBuffer(2, pairs.length / 2, context.sampleRate);
    const ears = [buffer.getChannelData(0), buffer.getChannelData(1)];
    for (let i = 0; i < pairs.length; i++) ears[i % 2][i >> 1] = pairs[i] / 32768;
    const source = new AudioBufferSourceNode(context, { buffer });
    source.connect(context.destination);
    source.onended = () => this.sources.delete(source);
    this.sources.add(source);
    source.start(at);
    return buffer.duration;
  }
}
