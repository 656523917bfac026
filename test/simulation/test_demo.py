import os
import re
import subprocess
import sys

from cbir_nav.store.map import Map

WITHOUT_EXTRAS = """
import sys
sys.modules.update(dict.fromkeys(["pycolmap", "rclpy", "torch"]))
from cbir_nav.cli.main import main
main()
"""


def test_the_demo_runs_with_no_extras_and_no_network(tmp_path):
    offline = {"HF_HUB_OFFLINE": "1"}
    offline |= dict.fromkeys(["CBIR_NAV_CACHE", "HF_HUB_CACHE"], str(tmp_path / "cache"))
    result = subprocess.run(
        [sys.executable, "-c", WITHOUT_EXTRAS, "demo"],
        cwd=tmp_path,
        env=os.environ | offline,
        capture_output=True,
        text=True,
        check=False,
    )
    assert result.returncode == 0, result.stderr
    assert "pycolmap" in result.stdout
    assert "Without DETR" in result.stderr
    row = next(line for line in result.stdout.splitlines() if line.startswith("On the Earth"))
    _, vision_95_m, gps_m, _ = map(float, row.split()[3::2])
    assert vision_95_m < 0.1 < 1 < gps_m
    out = tmp_path / "cbir-nav-demo"
    assert re.search("<q>[^<]*Flower shop", (out / "report.html").read_text())
    opened = Map(out / "street.map")  # It was built in a scratch folder, and then moved.
    assert all(picture.path.is_file() for picture in opened.pictures())
    opened.close()
