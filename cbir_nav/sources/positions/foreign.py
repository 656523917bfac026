"""Files that are given as a GPS log and are not read: what each is, and how to convert it."""

import re

_BABEL = "convert it with `gpsbabel -t -i {} -f FILE -o gpx -F track.gpx`"
_SAVE = "save its sheet as CSV (UTF-8)"
# By how each begins. The first that fits is taken.
_FORMATS = {
    rb".{8}\.FIT": f"a Garmin FIT file; {_BABEL.format('garmin_fit')}",
    rb".*<TrainingCenterDatabase": f"a Garmin TCX file; {_BABEL.format('gtrnctr')}",
    rb"ULog\x01": "a PX4 ULog; convert it with `ulog2csv -m vehicle_gps_position FILE` (pyulog)",
    rb"\xa3\x95\x80": "an ArduPilot binary log; convert it with "
    "`mavlogdump.py --types GPS --format csv FILE` (pymavlink)",
    rb"\x00[\x04-\x07].{6}[\xfd\xfe]": "a MAVLink telemetry log; convert it with "
    "`mavlogdump.py --types GPS_RAW_INT --format csv FILE` (pymavlink)",
    rb"PK\x03\x04.*(?:xl/|\[Content_Types\]|opendocument\.spreadsheet)": "a spreadsheet "
    f"(xlsx or ods); {_SAVE}",
    rb"\xd0\xcf\x11\xe0": f"an Excel workbook (xls); {_SAVE}",
    rb"PK\x03\x04": "a ZIP archive; unpack it and give the log inside",
    rb"\x1f\x8b": "packed with gzip; unpack it with `gunzip`",
    rb"\xff\xfe|\xfe\xff|(?:[ -~]\x00){8}": "UTF-16 text; save it as UTF-8",
    rb".{4}(?:ftyp|moov|mdat)|RIFF.{4}AVI|\x1aE\xdf\xa3": "a video; write out its track with "
    "`exiftool -ee -p gpx.fmt FILE > track.gpx`",
    rb"\xff\xd8\xff|\x89PNG": "a picture; a photo's own position is read without --gps",
    rb"#ROSBAG|\x89MCAP|SQLite format": "a bag or a database; give a bag as the input, or write "
    "its fixes as a table with `rostopic echo -b FILE -p /fix`",
    rb"\x00\x00\x27\x0a": "a shapefile; convert it with `ogr2ogr -t_srs EPSG:4326 track.kml FILE`",
    rb".*\xb5b[\x01\x02\x0a]": "a u-blox UBX log; convert it with `convbin` and `rnx2rtkp` "
    "(RTKLIB), or record NMEA",
    rb".{60}RINEX VERSION": "RINEX, which holds ranges and no positions; solve it with "
    "`rnx2rtkp` (RTKLIB)",
    rb"A[A-Z\d]{3}[^\n]*\nHF": f"an IGC flight record; {_BABEL.format('igc')}",
    rb'(?:\xef\xbb\xbf)?[\s\[]*\{\s*"': "JSON; if it is GeoJSON, convert it with "
    "`ogr2ogr -f CSV track.csv FILE`, and otherwise write a table of time, latitude, longitude",
    rb"(?:\xef\xbb\xbf)?\s*<[?!\w]": "XML or HTML, and not GPX or KML; export the track as GPX",
}


def foreign_format(start: bytes) -> str:
    """For a file that begins so, its format and how to convert it. Empty if none is known."""
    return next((say for sign, say in _FORMATS.items() if re.match(sign, start, re.DOTALL)), "")
