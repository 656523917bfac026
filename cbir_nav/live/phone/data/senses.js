/** The phone's camera, tilt, compass and position, sent over the link until a signal says to stop. */

/** @import { Hello, Link } from "./link.js" */

const JPEG_QUALITY = 0.8;
const RADIANS = Math.PI / 180;

/** @param {string} base64 */
export function bytesOf(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return bytes;
}

/** Safari gives the tilt only if it is asked to in answer to a tap. */
export function askForTilt() {
  Reflect.get(globalThis.DeviceOrientationEvent ?? {}, "requestPermission")
    ?.call(DeviceOrientationEvent)
    .catch(() => {}); // The pictures show the tilt too.
}

/**
 * The up direction in the rear camera's optical frame: right, down and forward.
 * @param {DeviceOrientationEvent | null} pose
 */
function upOf(pose) {
  if (pose?.beta == null || pose.gamma === null) return [NaN, NaN, NaN];
  const [beta, gamma] = [pose.beta * RADIANS, pose.gamma * RADIANS];
  const [x, y] = [-Math.cos(beta) * Math.sin(gamma), Math.sin(beta)];
  const turn = screen.orientation.angle * RADIANS; // The picture turns with the screen.
  const [cos, sin] = [Math.cos(turn), Math.sin(turn)];
  return [cos * x - sin * y, -(sin * x + cos * y), -Math.cos(beta) * Math.cos(gamma)];
}

/**
 * Where the rear camera looks, in degrees clockwise from north.
 * @param {DeviceOrientationEvent} pose
 */
export function headingOf(pose) {
  const safaris = Reflect.get(pose, "webkitCompassHeading");
  if (safaris >= 0) return Number(safaris);
  if (!pose.absolute || pose.alpha === null || pose.beta === null || pose.gamma === null)
    return NaN;
  const [beta, gamma] = [pose.beta * RADIANS, pose.gamma * RADIANS];
  return Math.atan2(-Math.sin(gamma), Math.sin(beta) * Math.cos(gamma)) / RADIANS - pose.alpha;
}

/**
 * @param {Link} link
 * @param {Hello} hello
 * @param {HTMLVideoElement} view
 * @param {AbortSignal} signal
 */
export async function film(link, hello, view, signal) {
  const size = { width: hello.side_px, height: 0.75 * hello.side_px };
  const video = { facingMode: "environment", ...size };
  const stream = await navigator.mediaDevices.getUserMedia({ video });
  const [track] = stream.getVideoTracks();
  if (signal.aborted) return track.stop();
  /** @type {DeviceOrientationEvent | null} */
  let pose = null;
  let heading = NaN;
  const turning = "ondeviceorientationabsolute" in window ? "deviceorientationabsolute" : null;
  addEventListener("deviceorientation", (event) => (pose = event), { signal });
  addEventListener(turning ?? "deviceorientation", (event) => (heading = headingOf(event)), {
    signal,
  });
  const canvas = document.createElement("canvas");
  const timer = setInterval(() => {
    const isLive = track.readyState === "live" && !track.muted && !view.paused;
    if (!(isLive && view.videoWidth && link.wantsPicture)) return;
    link.sendPicture([link.now, ...upOf(pose), heading], jpegOf(view, canvas, hello.side_px));
  }, 1000 / hello.rate_hz);
  signal.addEventListener("abort", () => {
    clearInterval(timer);
    track.stop();
  });
  view.srcObject = stream;
  await view.play();
}

/**
 * Not by `toBlob`, which waits for the browser to be idle.
 * @param {HTMLVideoElement} view
 * @param {HTMLCanvasElement} canvas
 * @param {number} side
 */
function jpegOf(view, canvas, side) {
  const scale = Math.min(side / Math.max(view.videoWidth, view.videoHeight), 1);
  canvas.width = Math.round(scale * view.videoWidth);
  canvas.height = Math.round(scale * view.videoHeight);
  const pen = canvas.getContext("2d", { willReadFrequently: true });
  pen?.drawImage(view, 0, 0, canvas.width, canvas.height);
  return bytesOf(canvas.toDataURL("image/jpeg", JPEG_QUALITY).split(",")[1]);
}

/**
 * @param {Link} link
 * @param {AbortSignal} signal
 * @param {(reason: string) => void} onRefusal
 */
export function locate(link, signal, onRefusal) {
  const watch = navigator.geolocation.watchPosition(
    ({ coords: { latitude, longitude, altitude, accuracy } }) =>
      link.send({ kind: "fix", latitude, longitude, altitude, accuracy_m: accuracy }),
    (error) => error.code === error.PERMISSION_DENIED && onRefusal(error.message),
    { enableHighAccuracy: true },
  );
  signal.addEventListener("abort", () => navigator.geolocation.clearWatch(watch));
}

/**
 * The camera stops when the screen sleeps.
 * @param {AbortSignal} signal
 */
export async function stayAwake(signal) {
  const lock = await navigator.wakeLock?.request().catch(() => null);
  signal.addEventListener("abort", () => lock?.release());
}
