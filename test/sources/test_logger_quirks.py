"""Tables whose time or height is easily taken for another."""

import pytest

from cbir_nav.sources.positions.gps import read_gps

START, ISO = 1715938200, "2024-05-17T09:30:00Z"
ARDUPILOT = "ArduCopter V4\n\nFMT, 130, 51, GPS, QBBIHLLe, TimeUS,I,Status,GMS,GWk,Lat,Lng,Alt\n"
ARDUPILOT += (
    "GPS, 1, 0, 3, 466218000, 2314, 47, 8, 450\nGPS, 2, 1, 3, 466218100, 2314, 47.1, 8, 9\n"
)
TABLES = {
    "a stated datum": f"time,lat,lon,altitude,altitude_ref\n{ISO},47,8,450,Above Sea Level",
    "the geoid": f"time,lat,lon,altitude_msl,height_of_geoid_above_ellipsoid\n{ISO},47,8,450,48",
    "feet and a datum": f"time,lat,lon,Altitude (ft MSL)\n{ISO},47,8,1476.378",
    "an unset field": f"timestamp,lat,lon,alt,alt_ellipsoid\n{START},470000000,80000000,450000,0",
    "GPSBabel": "No,Latitude,Longitude,Altitude,Date,Time\n1,47,8,450,2024/05/17,09:30:00",
    "DatCon": f"GPS:Long,GPS:Lat,GPS:Time,GPS:dateTimeStamp,GPS:heightMSL\n8,47,93000,{ISO},450",
    "GPS time": "Time (GPST),lat,lon,elevation\n2024-05-17 09:30:18,47,8,450",
    "a zone": "Time (UTC+2),lat,lon,elevation\n2024-05-17 11:30:00,47,8,450",
    "two receivers, and a cut": ARDUPILOT + "GPS, 3, 0, 3, 466218200, 2314, 4",
}


@pytest.mark.parametrize("name", TABLES)
def test_the_fix_has_its_true_time_and_is_above_the_sea(tmp_path, name):
    (path := tmp_path / "log.csv").write_text(TABLES[name])
    (fix,) = read_gps(path).fixes
    assert (*fix.point, fix.stamp - START) == pytest.approx((47, 8, 450, 0), abs=1e-3)
    assert fix.sea_level
