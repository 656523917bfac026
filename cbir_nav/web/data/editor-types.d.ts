/** x and y in the map's frame, in metres; or on the plan, in pixels. */
export type Point = [number, number];

export interface Landmark {
  name: string;
  kind: string;
  note: string;
  at: Point;
  geo: Point | null;
  error_m: number;
  aligned: boolean;
}

export interface Path {
  name: string;
  points: Point[];
  length_m: number;
  aligned: boolean;
}

export interface Step {
  number: number;
  label: string;
}

export interface Plan {
  version: string;
  pictures_version: string;
  name: string;
  origin: Point | null;
  bounds: Point[];
  submaps: number;
  kinds: string[];
  landmarks: Landmark[];
  paths: Path[];
  undo: Step | null;
  redo: Step | null;
}

export interface Picture {
  name: string;
  at: Point;
  heading_deg: number;
  thin: boolean;
  submap: number;
}

/** A point of a picture, in shares of its width and height. */
export interface Click {
  image: string;
  across: number;
  down: number;
}

export type Sighting = Click & { range_m: number };

export interface Spot {
  at: Point;
  range_m: number;
  error_m: number;
  sightings: Sighting[];
}

export interface Lines {
  lines: Point[][];
  length_m: number;
  warnings: string[];
}

export interface Route {
  start: Point;
  goal: Point;
  points: Point[];
  length_m: number;
  /** What follows no path, at the start and at the end; and whether that is too much. */
  pathless_m: [number, number];
  leaves_paths: boolean;
  phrases: { text: string; along_m: number; at: Point }[];
}

export interface Photo {
  status: string;
  reason?: string;
  at?: Point;
  geo?: Point | null;
  radius_m?: number;
  heading_deg?: number;
  sigma_m?: number;
  earth_sigma_m?: number | null;
}

/** What is being prepared or previewed. Nothing of it is in the map. */
export interface Draft {
  clicks?: Click[];
  spot?: Spot;
  refusal?: string;
  instead?: Click | null;
  tool?: "shift" | "cut";
  places?: Point[];
  ends?: string[];
  preview?: Lines;
  route?: Route;
}

/** The part of the state that the address holds. What does not apply is "". */
export interface Address {
  /** home, picture, landmark, path, walk or route. */
  page: string;
  /** The picture, landmark or path that is open, or a route's destination. */
  name: string;
  /** The landmark that the open picture is to move. */
  moving: string;
  /** A route's start: a landmark's name, or "x,y". */
  from: string;
  find: string;
  /** "x,y,zoom". */
  view: string;
  streets: string;
}

export interface State extends Address {
  plan: Plan;
  pictures: Picture[];
  points: Point[];
  draft: Draft;
  /** Fields that are not saved, by what they belong to and then by their names. */
  typed: Record<string, Record<string, string>>;
  /** Of the open landmark, nearest first. */
  sightings: Sighting[] | null;
  photo: Photo | null;
  /** What the server is working on, what it last did, and what went wrong. */
  busy: string;
  status: string;
  error: string;
}

export type Pen = CanvasRenderingContext2D;

/** Left, top, width and height, in pixels. */
export type Box = [number, number, number, number];

/** The plan's canvas as it is now. */
export interface Sheet {
  pen: Pen;
  size: Point;
  /** The south-west and north-east corners of what is in view. */
  corners: [Point, Point];
  pixelsPerMetre: number;
  pixel(at: Point): Point;
  /** What lies over the canvas, such as buttons. */
  covered: Box[];
}

/** Something drawn that a click opens. */
export interface Target {
  page: string;
  name: string;
  gap(pixel: Point): number;
}
