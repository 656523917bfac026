"""One short walk, as each logger writes it."""

import io
import math
import shutil
import zipfile

import pytest
from sources.command import run

from cbir_nav.errors import CbirNavError
from cbir_nav.sources.positions.gps import read_gps
from cbir_nav.sources.positions.subtitles import read_subtitles
from cbir_nav.store.map import Map

START = 1715938200  # 2024-05-17 09:30:00 UTC, which is second 466218 of GPS week 2314.
SOUTH, WEST, HEIGHT = -33.5125, -70.25, 457.2
POS = "% program : RTKPOST\n% (lat/lon/height=WGS84/{},Q=1:fix)\n%  {}\n{}\n"
DEGREES = "latitude(deg) longitude(deg)  height(m)   Q  ns   sdn(m)   sde(m)   sdu(m)"
SOLVED = "457.2000   1  12   0.0040   0.0030   0.0100"
KML = '<kml xmlns="http://www.opengis.net/kml/2.2" xmlns:gx="urn:gx"><Folder>{}</Folder></kml>'
TRACK = KML.format(
    "<Placemark><gx:MultiTrack><gx:Track><when>2024-05-17T09:29:00Z</when>"
    "<when>2024-05-17T11:30:00+02:00</when><gx:coord/><gx:coord>-70.25 -33.5125 457.2</gx:coord>"
    "</gx:Track></gx:MultiTrack></Placemark>"
)


def zipped(name, text):
    with zipfile.ZipFile(stream := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, text)
    return stream.getvalue()


# The text, the fix's sigma, and whether its height is above sea level.
LOGS = {
    "old GnssLogger": (
        "# \n# Raw,ElapsedRealtimeMillis,TimeNanos\n"
        "# Fix,Provider,Latitude,Longitude,Altitude,Speed,Accuracy,(UTC)TimeInMs\n"
        f"Raw,1,2,3,4,5,6,7,8,9,10\nFix,gps,-33.5125,-70.25,457.2,0.0,3.0,{START}000\nNav,1,2\n",
        3,
        False,
    ),
    "GnssLogger with three providers": (
        "# Header\r\n# Fix,Provider,LatitudeDegrees,LongitudeDegrees,AltitudeMeters,SpeedMps,"
        "AccuracyMeters,BearingDegrees,UnixTimeMillis,VerticalAccuracyMeters\r\n"
        f"Fix,NLP,-33.6,-70.3,,,1.0,,{START}000,\r\nFix,FLP,-33.6,-70.3,400,,2.0,,{START}000,\r\n"
        "NMEA,$GPGGA,093000.00,3330.75,S,07015.00,W,1,08,2.0,430.0,M,27.2,M,,*00,1\r\n"
        f"Fix,GPS,-33.5125,-70.25,457.2,1.2,3.5,90.0,{START}000,9\r\n",
        3.5,
        False,
    ),
    "rostopic": (
        "%time,field.header.stamp,field.status.status,field.status.service,field.latitude,"
        "field.longitude,field.altitude,field.position_covariance0,field.position_covariance4\n"
        f"{START}100000000,{START - 1}000000000,-1,1,-33.6,-70.3,0,0,0\n"
        f"{START}900000000,{START}000000000,0,1,-33.5125,-70.25,457.2,4.0,9.0\n",
        3,
        False,
    ),
    "rostopic with no stamps": (
        "%time,field.header.stamp,field.status.service,field.latitude,field.longitude,"
        f"field.altitude\n{START}000000000,0,1,-33.5125,-70.25,457.2\n",
        10,
        False,
    ),
    "exiftool": (
        "SourceFile,GPSDateTime,GPSLatitude,GPSLongitude,GPSAltitude\nnone.jpg,,,,\n"
        'a.jpg,2024:05:17 09:30:00Z,"33 deg 30\' 45.00"" S","70 deg 15\' 0.00"" W",'
        "457.2 m Above Sea Level\n",
        10,
        True,
    ),
    "exiftool -n with signs apart": (
        "SourceFile,GPSDateTime,GPSLatitude,GPSLatitudeRef,GPSLongitude,GPSLongitudeRef,"
        "GPSAltitude,GPSAltitudeRef,GPSHPositioningError\n"
        "a.jpg,2024:05:17 09:30:00Z,33.5125,S,70.25,W,457.2,0,4.5\n",
        4.5,
        True,
    ),
    "Airdata": (
        "time(millisecond),datetime(utc),latitude,longitude,height_above_takeoff(feet),"
        "altitude_above_seaLevel(feet),altitude(feet)\n"
        "100,2024-05-17 09:30:00,-33.5125,-70.25,20,1500,20\n",
        10,
        True,
    ),
    "Litchi": (
        "latitude,longitude,altitude(feet),time(millisecond),datetime(local),datetime(utc)\n"
        "-33.5125,-70.25,1500,100,2024-05-17 05:30:00.000,2024-05-17 09:30:00.000\n",
        10,
        True,
    ),
    "a prefixed altitude": (
        f"time,OSD.latitude,OSD.longitude,OSD.altitude\n{START},-33.5125,-70.25,457.2\n",
        10,
        True,
    ),
    "DJI": (
        "sep=,\nCUSTOM.date [local],CUSTOM.updateTime [local],OSD.flyTime [s],HOME.latitude,"
        "HOME.longitude,OSD.latitude,OSD.longitude,OSD.height [ft],OSD.altitude [ft]\n"
        "5/17/2024,9:30:00.00 AM,0.1,-33.6,-70.3,-33.5125,-70.25,20,1500\n",
        10,
        True,
    ),
    "elapsed time first": (
        "time,timestamp,gps.lat,gps.lon,gps.ele\n"
        "00:00:01,17 May 2024 09:30:00,-33.5125,-70.25,457.2",
        10,
        True,
    ),
    "PX4": (
        "timestamp,time_utc_usec,lat,lon,alt,alt_ellipsoid,eph,fix_type\n"
        "2000000000,0,-336000000,-703000000,0,0,99,0\n"
        f"2001000000,{START}000000,-335125000,-702500000,430000,457200,1.5,3\n",
        1.5,
        False,
    ),
    "later PX4": (
        "timestamp,latitude_deg,longitude_deg,altitude_msl_m,altitude_ellipsoid_m,time_utc_usec,"
        f"eph\n1,-33.5125,-70.25,430.0,457.2,{START}000000,1.5\n",
        1.5,
        False,
    ),
    "mavlogdump": (
        "timestamp,GPS_RAW_INT.time_usec,GPS_RAW_INT.lat,GPS_RAW_INT.lon,GPS_RAW_INT.alt,"
        f"GPS_RAW_INT.eph,GPS_RAW_INT.h_acc\n{START}.0,55,-335125000,-702500000,457200,121,2500\n",
        2.5,
        True,
    ),
    "ArduPilot": (
        "FMT, 128, 89, FMT, BBnNZ, Type,Length,Name,Format,Columns\n"
        "FMT, 130, 45, GPS, QBIHLLe, TimeUS,Status,GMS,GWk,Lat,Lng,Alt\n"
        "GPS, 5, 1, 0, 0, -33.6, -70.3, 0\nGPA, 6, 1\n"
        "GPS, 7, 3, 466218000, 2314, -33.5125, -70.25, 457.2\n",
        10,
        True,
    ),
    "Mission Planner": (
        "2024-05-17T09:29:59.000,FE,9,0,mavlink_heartbeat_t,type,2\n"
        "2024-05-17T09:30:00.000,FE,1E,0,mavlink_gps_raw_int_t,time_usec,55,lat,-335125000,"
        "lon,-702500000,alt,457200,eph,121,fix_type,3,,sig ,Len,38\n",
        10,
        True,
    ),
    "RTKLIB": (
        POS.format(
            "ellipsoidal", f"GPST {DEGREES}", f"2024/05/17 09:30:18.000 -33.5125 -70.25 {SOLVED}"
        ),
        0.05,
        False,
    ),
    "RTKLIB by weeks, geodetic": (
        POS.format("geodetic", f"GPST {DEGREES}", f"2314 466218.000 -33.5125 -70.25 {SOLVED}"),
        0.05,
        True,
    ),
    "RTKLIB in UTC, d m s": (
        POS.format(
            "ellipsoidal",
            "UTC ,latitude(d'\"),longitude(d'\"),height(m)",
            "2024/05/17 09:30:00.000, -33,30,45.0, -70,15,00.0,457.2,5,6,4.5,2.0,9.0",
        ),
        4.5,
        False,
    ),
    "KML": (TRACK, 10, True),
    "KMZ": (zipped("doc.kml", TRACK), 10, True),
    "KML placemarks": (
        KML.format(
            "<Placemark><name>1</name><TimeStamp><when>2024-05-17T09:30:00Z</when></TimeStamp>"
            "<Point><coordinates> -70.25, -33.5125, 457.2 </coordinates></Point></Placemark>"
        ),
        10,
        True,
    ),
    "GPX with no geoid": (
        '<gpx><wpt lat="1" lon="1"/><trk><trkseg><trkpt lat="-33.5125" lon="-70.25"><ele>457.2'
        "</ele><time>2024-05-17T09:30:00Z</time></trkpt></trkseg></trk></gpx>",
        10,
        True,
    ),
    "subtitles": (
        "1\r\n00:00:02,000 --> 00:00:03,000\r\n2024-05-17 09:30:00,000,000\r\n"
        "[latitude: -33.5125] [longitude: -70.25] [rel_alt: 1.2 abs_alt: 457.2]\r\n",
        10,
        True,
    ),
}


@pytest.fixture
def file(tmp_path):
    def write(text, name="log"):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / name

    return write


@pytest.mark.parametrize("form", LOGS)
def test_each_log_gives_the_one_fix(form, file):
    text, sigma_m, sea_level = LOGS[form]
    (fix,) = read_gps(file(text)).fixes
    assert fix.point == pytest.approx((SOUTH, WEST, HEIGHT), abs=1e-8)
    assert (fix.stamp, fix.sigma_m, fix.sea_level) == (START, sigma_m, sea_level)


def test_rtklib_earth_centred_and_just_south_of_the_equator(file):
    row = "2314 466218.0 0.0 -6378237.0 0.0 2 9 0.1 0.1 0.1"
    (fix,) = read_gps(file(f"%  GPST  x-ecef(m)  y-ecef(m)  z-ecef(m)\n{row}\n")).fixes
    assert (*fix.point, fix.sigma_m) == pytest.approx((0, -90, 100, 1))
    row = f"2024/05/17 18:30:00.0  -0 30 00.0  36 00 00.0 {SOLVED}"
    (fix,) = read_gps(file(f"%  JST  latitude(d'\")\n{row}\n")).fixes
    assert (*fix.point[:2], fix.stamp) == (-0.5, 36, START)


def test_exiftool_names_pictures_by_path_and_goes_below_the_sea(file):
    rows = "".join(f"{n}/a.jpg,a.jpg,31.{n},35.5,415.5 m Below Sea Level\n" for n in (1, 2))
    log = read_gps(file(f"SourceFile,FileName,GPSLatitude,GPSLongitude,GPSAltitude\n{rows}"))
    assert log.fix_for("2/a.jpg", None).point == (31.2, 35.5, -415.5)


@pytest.mark.parametrize(
    ("text", "altitude"),
    [
        ("[latitude : -33.5125] [longtitude : -70.25] [altitude: 457.2] </font>", HEIGHT),
        ("HOME(-70.3,-33.6) 2017.8.5 14:11:51\nGPS(-70.25,-33.5125,16) BAROMETER:1.9", math.nan),
        ("F/2.8, GPS (-70.25, -33.5125, 17), HOME (-70.3, -33.6, 7.60m), H 20.7m", math.nan),
        ("GPS(-33.5125,-70.25,0.0M) BAROMETER:0.3M", math.nan),
    ],
)
def test_subtitles_are_stamped_by_the_video(text, altitude, file):
    unfixed = "1\n00:00:00,000 --> 00:00:01,000\nGPS(0.0,0.0,0)\n\n"
    cut = "3\n00:01:03,000 --> 00:01:04,000\n[latitude: -33.5] [longitude: -7"
    (fix,) = read_subtitles(file(f"{unfixed}2\n00:01:02,500 --> 00:01:03,000\n{text}\n\n{cut}"))
    assert (*fix.point, fix.stamp) == pytest.approx((SOUTH, WEST, altitude, 62.5), nan_ok=True)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"\x0e\x10\x00\x00\x00\x00\x00\x00.FIT\xff", "Garmin FIT file; convert it with `gpsbabel"),
        ('<?xml version="1.0"?>\n<TrainingCenterDatabase/>', "Garmin TCX"),
        (b"ULog\x01\x12\x35\x01\xff", "PX4 ULog; convert it with `ulog2csv"),
        (b"\xb5\x62\x01\x07\x5c\x00", "UBX"),
        (zipped("xl/workbook.xml", ""), "spreadsheet (xlsx or ods); save its sheet as CSV"),
        ("lat,lon".encode("utf-16"), "UTF-16 text; save it as UTF-8"),
        (b"\x00\x00\x00\x18ftypmp42\xff", "a video"),
        (zipped("doc.kml", TRACK)[:-30], "ZIP archive that cannot be unpacked"),
        (TRACK.replace("<gx:coord/>", ""), "placemark 1: its track has 2 times for 1 positions"),
        (TRACK.replace("-33.5125", "5426783"), "is not a longitude and a latitude"),
        ('<!DOCTYPE kml [<!ENTITY a "a">]><kml>&a;</kml>', "not valid KML"),
        ("%  GPST  e-baseline(m) n-baseline(m)\n", "east-north-up baseline"),
        (LOGS["RTKLIB"][0][:-50], "line 4: '2024/05/17"),
        (LOGS["RTKLIB"][0].splitlines()[-1], "no header to say if its times are GPST or UTC"),
        ("1\n00:00:00,000 --> 00:00:01,000\nGPS (8.2, 47.4, 18)\n", "subtitles with no dates"),
        ("time,l\0t,lon\n1,2,3\n", "log "),
        ("time,a.lat,a.lon,b.lat,b.lon\n1,2,3,4,5\n", "two columns headed a.lat"),
        ("time,lat,lon\n1,5426783,455394\n", "line 2: latitude 5426783.0"),
        ("time,datetime,lat,lon\n1,05/06/2024 09:30:00,1,1\n", "could be more than one date"),
        ("time;lat;lon;alt\n1;47;8;1.234\n", "line 2: altitude '1.234' could be a decimal or"),
    ],
    ids=lambda value: value[:40] if isinstance(value, str) else "",
)
def test_what_is_not_read_is_named(content, words, file):
    with pytest.raises(CbirNavError) as caught:
        read_gps(file(content))
    assert words in str(caught.value)
    assert "\n" not in str(caught.value)


def test_waypoints_become_landmarks(file, street_map, truth, tmp_path, caplog):
    north, east, _ = truth.geo.point
    at = f'lat="{north}" lon="{east}"'
    gpx = f"<wpt {at}><name>Bakery</name><desc>A step</desc><type>Entrance</type></wpt><wpt {at}/>"
    shapes = f"<Point><coordinates>{east},{north},0</coordinates></Point><LineString><coordinates>"
    shapes += f"{east},{north} {east + 1e-4},{north}</coordinates></LineString>"
    kml = f"<Placemark><name>Lane</name><MultiGeometry>{shapes}</MultiGeometry></Placemark>"
    copy = shutil.copy(street_map, tmp_path)
    run("map", "import", copy, file(f'<gpx version="1.1">{gpx}</gpx>', "a.gpx"))
    run("map", "import", copy, file(KML.format(kml), "a.kml"))
    with Map(copy) as opened:
        marks = {mark.name: mark for mark in opened.landmarks()}
        assert (marks["Bakery"].kind, marks["Bakery"].note) == ("entrance", "A step")
        assert opened.frame.to_geo(marks["Lane"].position)[:2] == pytest.approx((north, east))
        assert "Lane" in [path.name for path in opened.paths()]
    assert "1 waypoint(s) with no name" in caplog.text
