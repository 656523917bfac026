import re
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager

import cv2
import numpy as np
import pytest
from retrieval.scenes import paint, save_photos

from cbir_nav.retrieval.indexing import build_index

ANNOTATIONS = """image,name,notes,latitude,longitude
town,Town hall,<b>Ramp</b> & bell,,
town/1.png,,,55.7,13.2
"""


@pytest.fixture(scope="session")
def index(tmp_path_factory):
    """Thirty pictures, which is more than a page, beside a file that is not indexed."""
    folder = save_photos(tmp_path_factory.mktemp("web") / "photos", 28)
    flag = np.full((150, 200, 3), (208, 64, 32), np.uint8)
    flag[60:90] = 32, 32, 208
    cv2.imwrite(str(folder / "flag.tiff"), flag)
    cv2.imwrite(str(folder / "<i>é & 50%#?.jpg"), paint(40))
    (folder / "annotations.csv").write_text(ANNOTATIONS)
    build_index(folder, folder.with_name("photos.index"), ["rover", "sketch", "building"])
    cv2.imwrite(str(folder / "private.png"), paint(41))
    return folder.with_name("photos.index")


@contextmanager
def serving(*arguments, folder):
    command = [sys.executable, "-m", "cbir_nav", "serve", "--port", "0", *map(str, arguments)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=folder, **pipes) as server:
        try:
            address = re.search(r"http://127\.0\.0\.1:\d+/", server.stdout.readline())
            assert address, server.stderr.read()
            yield address[0]
        finally:
            server.send_signal(signal.SIGINT)
            log = server.communicate(timeout=60)[1]
            assert "Traceback" not in log, log


@pytest.fixture(scope="session")
def index_address(index):
    with serving(folder=index.parent) as address:
        yield address


@pytest.fixture
def map_copy(street_map):
    """Beside the map, which remembers its pictures by relative paths."""
    return shutil.copy(street_map, street_map.with_name("page.map"))


@pytest.fixture
def page(browser):
    """A tab in which no script may fail and nothing may be asked of another host."""
    from playwright.sync_api import expect

    expect.set_options(timeout=90_000)
    faults, addresses = [], []
    with browser.new_context(viewport={"width": 1400, "height": 900}) as context:
        context.set_default_timeout(90_000)
        tab = context.new_page()
        tab.on("pageerror", lambda error: faults.append(error))
        tab.on("request", lambda request: addresses.append(request.url))
        yield tab
    assert not faults
    assert all(re.match(r"(blob:)?http://(127\.0\.0\.1|localhost):|data:", a) for a in addresses)
