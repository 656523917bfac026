"""A map's landmarks, paths and coverage as GeoJSON (RFC 7946), and places read from it."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from cbir_nav.errors import CbirNavError
from cbir_nav.geometry.pose import heading_deg
from cbir_nav.mapping.summary import THIN_POINTS
from cbir_nav.outputs import Kind, writing
from cbir_nav.sources.text.documents import read_document
from cbir_nav.store.map import Map
from cbir_nav.store.surroundings import checked_label

_THIN_COLOUR = "#d62728"
_EXPORT_START = re.compile(
    rb'{"type": "FeatureCollection", [^}]*}, "properties": {"layer": "picture"'
)


@dataclass(frozen=True, eq=False)
class Feature:
    """Rows of latitude, longitude and altitude (or NaN). A landmark has a kind; a path, none."""

    name: str
    points: np.ndarray
    kind: str | None = None
    note: str = ""


def write_geojson(opened: Map, out: Path) -> None:
    """One feature for each picture, landmark and path, told apart by their `layer`."""
    frame = opened.earth_frame("GeoJSON")

    def feature(layer: str, points: np.ndarray, /, **properties: Any) -> dict[str, Any]:
        # GeoJSON's third coordinate is above the ellipsoid.
        axes = [1, 0] if frame.sea_level else [1, 0, 2]
        coordinates = frame.to_geodetic(points)[..., axes].round(9).tolist()
        shape = {"type": "Point" if points.ndim == 1 else "LineString", "coordinates": coordinates}
        return {"type": "Feature", "geometry": shape, "properties": {"layer": layer, **properties}}

    features = []
    for picture in opened.pictures():
        pose, thin = picture.map_from_camera, picture.point_count < THIN_POINTS
        about = {"name": picture.name, "heading_deg": round(heading_deg(pose), 1)}
        about |= {"piece": picture.submap, "points": picture.point_count, "thin": thin}
        about |= {"marker-color": _THIN_COLOUR} if thin else {}
        features.append(feature("picture", pose.translation, **about))
    for mark in opened.landmarks():
        about = {name: value for name, value in vars(mark).items() if name != "position"}
        features.append(feature("landmark", mark.position, **about))
    features += [feature("path", p.points, name=p.name, aligned=p.aligned) for p in opened.paths()]
    collection = {"type": "FeatureCollection", "features": features}
    with writing(out, Kind("GeoJSON export", _is_our_export)) as scratch:
        scratch.write_text(json.dumps(collection, ensure_ascii=False), encoding="utf-8")


def _is_our_export(path: Path) -> bool:
    """Whether a file begins with a picture's feature and is laid out as `write_geojson` does."""
    with path.open("rb") as file:
        if not _EXPORT_START.match(start := file.read(512)):
            return False
        content = start + file.read()
    try:
        return json.dumps(json.loads(content), ensure_ascii=False).encode() == content
    except ValueError:
        return False


def read_features(path: Path) -> list[Feature]:
    """The points and lines of a collection, of one feature or of a bare geometry."""
    document = read_document(path)
    items = document.get("features", [document]) if isinstance(document, dict) else None
    if not isinstance(items, list):
        raise CbirNavError(f"{path} is not GeoJSON: it has no features")
    features: list[Feature] = []
    for number, item in enumerate(items, 1):
        try:
            features += _features(item)
        except CbirNavError as error:
            raise CbirNavError(f"{path}, feature {number}: {error}") from error
        except (AttributeError, LookupError, TypeError, ValueError, OverflowError) as error:
            raise CbirNavError(f"{path}, feature {number}: this is not valid GeoJSON") from error
    return features


def _features(item: dict[str, Any]) -> Iterator[Feature]:
    given = (item.get("properties") or {}).items()
    about = {key.strip().lower(): str(value).strip() for key, value in given if value is not None}
    shape = item.get("geometry", item)
    if shape is None or about.get("layer") == "picture":
        return
    kind = shape["type"].lower()
    parts = shape["coordinates"] if kind.startswith("multi") else [shape.get("coordinates")]
    name, note = about.get("name", ""), about.get("note") or about.get("description", "")
    if kind.removeprefix("multi") == "point":
        name, label = checked_label(name, about.get("kind") or "other")
        yield from (Feature(name, _positions([part]), label, note) for part in parts)
    elif kind.removeprefix("multi") == "linestring" and all(len(part) > 1 for part in parts):
        yield from (Feature(name, _positions(part)) for part in parts)
    else:
        raise CbirNavError(f"this {shape['type']} is neither a point nor a line")


def _positions(coordinates: list[list[float]]) -> np.ndarray:
    points = np.array([(y, x, *rest, math.nan)[:3] for x, y, *rest in coordinates], float)
    if not (np.abs(points[:, :2]) <= (90, 180)).all():
        raise CbirNavError(f"{coordinates[0]} is not longitude and latitude in WGS 84 degrees")
    return points
