"""What other programs call the columns of a GPS table, and how they lay its rows out."""

import re

from cbir_nav.sources.text.tables import split_heading

# For each column, other programs' headings, best first: in lower case, with the unit but with no
# prefix, spaces or punctuation.
_HEADINGS = {
    "latitude": r"lat(itude)?e7",
    "longitude": r"(lon|lng|longitude)e7",
    "utc": r"(gps)?((date)?time(stamp)?)?(utc|unix|epoch)(date)?(time(stamp)?)?(in)?"
    r"([mun]?s(ec)?|millis)? gpsdatetime datetimestamp",
    "datetime": r"datetimelocal (update|local)time(local)? (gps)?dateandtime",
    "gpst": r"(date)?(time)?gpst",
    "gps_ms": r"millissincegpsepoch",
    "week": r"gwk (gps|time)?week",
    "week_ms": r"gms itow(ms)? (time)?weekms towms",
    "week_s": r"(gps)?(tow|sow|timeofweek|secondsofweek|weekseconds)s?",
    "ellipsoidal_height": r"(alt|height|elev|h)(?!.*geoid).*ellips.* ellips.*(alt|height|elev).*"
    r" (alt|altitude|height)?hae(m|meters)?",
    "elevation": r"(alt|altitude|height|elevation|h)a?(above)?(msl|sealevel)\w* a?msl(m|ft|alt)?"
    r" abs(olute)?alt(itude)?\w*",
    "fix_type": r"(gps)?fixtype",
    "north_south": r"(gps)?lat(itude)?ref",
    "east_west": r"(gps)?lon(gitude)?ref",
    "altitude_ref": r"(gps)?alt(itude)?(ref(erence)?|datum)",
    "east_m2": r"positioncovariance0",
    "north_m2": r"positioncovariance4",
    "accuracy_m": r"gpshpositioningerror",
}
_PATTERNS = {column: list(map(re.compile, text.split())) for column, text in _HEADINGS.items()}
_PREFIX = re.compile(r"^\W*(?:\w[\w()\[\]]*[.:/])+(?=[A-Za-z])|^Aircraft ")
_LATITUDE = re.compile(r"(gps)?lat(itude)?(deg|degrees|e7)?")
_NOT_THE_VEHICLE = re.compile(r"home|app|rc|target|goal|origin|details|recover", re.IGNORECASE)
_MAVLINK = {"timeusec", "timeutcusec", "timebootms", "altellipsoid", "relativealt", "eph"}

_GNSS_LOGGER = re.compile(r"^# ?(Fix,Provider,.*)", re.MULTILINE)
_ARDUPILOT = re.compile(r"^FMT, ?\d+, ?\d+, ?GPS, ?\w+, ?(.*)", re.MULTILINE)
_TELEMETRY = re.compile(r"([^,]*),.*,mavlink_gps_raw_int_t,(.*)")
_TELEMETRY_FIELDS = ("time_usec", "lat", "lon", "alt", "fix_type")
_SEA_LEVEL_WORDS = re.compile(r"\b(\d+(?:\.\d+)?) m (Above|Below) Sea Level")


def plain_rows(text: str) -> str:
    """A log of several kinds of row as a table of its fixes alone, each on the line it was on."""
    start = text[:65536]
    if header := _GNSS_LOGGER.search(start):
        return _tagged(text, header[1], "Fix,")
    if "FMT," in start and (header := _ARDUPILOT.search(text)):
        # Old logs have the time of the week as TimeMS, and new ones may have two receivers.
        names = re.sub(r"TimeMS(?=, ?Week)", "GMS", header[1]).replace("Status", "fix_type")
        return _tagged(text, "GPS," + re.sub(r"\bI\b", "provider", names), "GPS,")
    if ",mavlink_" in start:
        rows = map(_telemetry_row, text.split("\n")[1:])
        return "\n".join([",".join(("datetime", *_TELEMETRY_FIELDS)), *rows, ""])
    if "CUSTOM.date" in start:  # DJI's flight records put the month first.
        return re.sub(r"(?m)^(\d\d?)/(\d\d?)/(\d{4})\b", r"\3-\1-\2", text)
    if "SourceFile" in start:  # exiftool
        return _SEA_LEVEL_WORDS.sub(lambda words: "-" * (words[2] == "Below") + words[1], text)
    return text


def plain_headings(header: list[str]) -> list[str]:
    """The headings, with those that other programs write put as `gps_table` asks for them."""
    header = _without_prefixes(header)
    keys = [re.sub(r"[\W_]", "", heading.lower()) for heading in header]
    names = [split_heading(heading)[0] for heading in header]
    chosen = {}
    for column, patterns in _PATTERNS.items():
        for index in (i for p in patterns for i, key in enumerate(keys) if p.fullmatch(key)):
            unit = "e7" if keys[index].endswith("e7") else split_heading(header[index])[1]
            chosen[index] = f"{column} ({unit})"
            break
    # A column that lost to a better one must not be taken for it by its name.
    taken = {split_heading(heading)[0] for heading in chosen.values()}
    plain = [chosen.get(i, "" if names[i] in taken else old) for i, old in enumerate(header)]
    return [_of_program(*both, set(keys)) for both in zip(keys, plain, strict=True)]


def _of_program(key: str, heading: str, keys: set[str]) -> str:
    """A heading whose meaning depends on which program wrote it, as its other headings show."""
    if "sourcefile" in keys and re.fullmatch(r"filename|(date)?time(stamp)?|date|altitude", key):
        return ""  # exiftool: the path tells namesakes apart, and makers' notes are not UTC.
    if keys & _MAVLINK:
        units = {"lat": "lat (mavlink)", "alt": "alt (mavlink)", "hacc": "hacc (mm)"}
        units |= {"altellipsoid": "ellipsoidal_height (mavlink)", "timeusec": "time"}
        # PX4's eph is in metres. MAVLink's is a dilution of precision.
        units |= {"eph": "accuracy_m"} if "timeutcusec" in keys else {}
        heading = units.get(key, heading)
    is_ros = bool(keys & {"positioncovariance0", "service"} and keys & {"stamp", "frameid", "seq"})
    is_android = keys >= {"fix", "provider"}
    if (is_ros or is_android) and key in ("altitude", "altitudem", "altitudemeters"):
        return "ellipsoidal_height"
    if is_ros:
        return {"status": "ros_status", "stamp": "utc"}.get(key, heading)
    if key == "altitude" and keys >= {"no", "latitude"}:  # GPSBabel copies a log's own heights.
        return "elevation"
    return "fix_type" if key == "status" and "gwk" in keys else heading


def _without_prefixes(header: list[str]) -> list[str]:
    """`field.latitude` as `latitude`. Of namesakes, that beside the vehicle's latitude is kept."""
    prefixes = [found[0] if (found := _PREFIX.match(cell)) else "" for cell in header]
    bare = [cell[len(prefix) :] for prefix, cell in zip(prefixes, header, strict=True)]
    bare = [
        f"{b} (m)" if p and b.lower() == "altitude" else b
        for p, b in zip(prefixes, bare, strict=True)
    ]
    names = [split_heading(cell)[0] for cell in bare]
    owners = [p for p, name in zip(prefixes, names, strict=True) if _LATITUDE.fullmatch(name)]
    owners = [prefix for prefix in owners if not _NOT_THE_VEHICLE.match(prefix)]
    owners = [""] if "" in owners else owners
    owned = {name for prefix, name in zip(prefixes, names, strict=True) if prefix in owners}
    return [
        new if prefix in owners or not (name in owned or _NOT_THE_VEHICLE.match(prefix)) else old
        for prefix, name, new, old in zip(prefixes, names, bare, header, strict=True)
    ]


def _tagged(text: str, header: str, tag: str) -> str:
    """The header takes the first line, which is never a fix. The last may have been cut off."""
    *lines, last = text.split("\n")[1:] or [""]
    lines += [last] * (last.count(",") >= header.count(","))
    return "\n".join([header, *(line if line.startswith(tag) else "" for line in lines), ""])


def _telemetry_row(line: str) -> str:
    """Mission Planner's CSV of a .tlog has a message a row, and a name before each value."""
    if ",mavlink_gps_raw_int_t," not in line or not (found := _TELEMETRY.match(line)):
        return ""
    cells = [cell.strip() for cell in found[2].split(",")]
    values = dict(zip(cells[::2], cells[1::2], strict=False))
    return ",".join([found[1], *(values.get(name, "") for name in _TELEMETRY_FIELDS)])
