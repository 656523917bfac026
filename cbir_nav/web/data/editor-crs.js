// Leaflet's "latitude" and "longitude" are here the map's y and x, in metres.

/** @import { Point } from "./editor-types" */

const RADIUS_M = 6378137;
const ECCENTRICITY_2 = 0.00669438;
const DEGREES = 180 / Math.PI;

/** @param {Point} at */
export const toLeaflet = ([x, y]) => L.latLng(y, x);

/** @type {(place: L.LatLng) => Point} */
export const fromLeaflet = ({ lat, lng }) => [lng, lat];

/**
 * Projects the map's frame to Web Mercator, so that street tiles fit under it. The frame's
 * curvature is kept to second order, which is good to centimetres 10 km from its origin.
 * @type {(origin: Point) => L.CRS}
 */
export function metricCrs([latitude, longitude]) {
  const mercator = L.Projection.SphericalMercator;
  const squash = 1 - ECCENTRICITY_2 * Math.sin(latitude / DEGREES) ** 2;
  const eastRadius = RADIUS_M / Math.sqrt(squash);
  const northRadius = (eastRadius * (1 - ECCENTRICITY_2)) / squash;
  const bend = Math.tan(latitude / DEGREES) / (2 * eastRadius);
  /** @param {number} y */
  const parallelRadius = (y) => eastRadius * Math.cos(latitude / DEGREES + y / northRadius);
  /** @type {L.Projection} */
  const projection = {
    bounds: mercator.bounds,
    project({ lat: y, lng: x }) {
      const north = ((y - bend * x * x) / northRadius) * DEGREES;
      const east = (x / parallelRadius(y)) * DEGREES;
      return mercator.project(L.latLng(latitude + north, longitude + east));
    },
    unproject(point) {
      const { lat, lng } = mercator.unproject(point);
      const north_m = ((lat - latitude) / DEGREES) * northRadius;
      const x = ((lng - longitude) / DEGREES) * parallelRadius(north_m);
      return L.latLng(north_m + bend * x * x, x);
    },
  };
  const flat = { infinite: true, wrapLng: undefined, distance: L.CRS.Simple.distance };
  return L.Util.extend({}, L.CRS.EPSG3857, flat, { projection });
}
