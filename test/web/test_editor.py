"""The map editor in Chromium. One server and one tab serve every test, each with a fresh map."""

import math
import re
import shutil
from dataclasses import replace
from urllib.parse import parse_qs, urlsplit

import cv2
import numpy as np
import pytest
from axe_playwright_python.sync_playwright import Axe
from mapping.sketched_maps import take_off_the_earth
from playwright.sync_api import expect
from web.conftest import serving

from cbir_nav.mapping.editing import Editor
from cbir_nav.mapping.spots import Spot
from cbir_nav.simulation.street.layout import STREET_FRAME, WALL_Y
from cbir_nav.store.map import Map
from cbir_nav.store.map_writer import edit_map

DESKTOP, PHONE = {"width": 1280, "height": 800}, {"width": 390, "height": 720}
PAINTED = "() => new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))"


class Tab:
    """The page, and the file that it edits."""

    def __init__(self, page, address, path):
        self.page, self.address, self.path = page, address, path

    def open(self, size=DESKTOP, state=""):
        self.page.goto("about:blank")
        self.page.set_viewport_size(size)
        self.page.goto(f"{self.address}#{state}")
        self.page.wait_for_url(re.compile("/map#.*view="))

    def __getitem__(self, selector):
        return self.page.locator(selector)

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=isinstance(name, str))

    def field(self, label):
        return self.page.get_by_label(label).locator("visible=true")

    def keys(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def view(self):
        """x, y and zoom, as the address has them."""
        address = urlsplit(self.page.evaluate("location.href"))
        return np.array(parse_qs(address.fragment)["view"][0].split(","), float)

    def until_view(self, condition):
        self.page.wait_for_function(
            "() => { const view = new URLSearchParams(location.hash.slice(1)).get('view');"
            f" const [x, y, zoom] = view.split(',').map(Number); return {condition} }}"
        )

    def pixels_a_metre(self):
        parallel_m = 40_075_017 * math.cos(math.radians(STREET_FRAME.origin.latitude))
        return 256 * 2 ** self.view()[2] / parallel_m

    def pixel(self, position):
        """Where on the screen the plan shows a position of the map."""
        self.page.evaluate(PAINTED)
        box = self["#plan"].bounding_box()
        right, up = (position[:2] - self.view()[:2]) * self.pixels_a_metre()
        return box["x"] + box["width"] / 2 + right, box["y"] + box["height"] / 2 - up

    def click_plan(self, position):
        self.page.mouse.click(*self.pixel(position))

    def click_picture(self, across, down):
        expect(self["#shown"]).to_be_visible()
        box = self["#shown"].bounding_box()
        self["#shown"].click(position={"x": across * box["width"], "y": down * box["height"]})

    def check(self):
        """No accessibility fault, and nothing wider than the screen."""
        if not self.page.evaluate("'axe' in window"):  # `Axe.run` would load it every time.
            self.page.evaluate(Axe().axe_script)
        faults = "axe.run({ resultTypes: ['violations'] }).then(found => found.violations)"
        assert not self.page.evaluate(faults)
        assert self["#panel"].evaluate("e => e.scrollWidth <= Math.min(e.clientWidth, innerWidth)")

    def landmarks(self):
        with Map(self.path) as opened:
            return {mark.name: mark for mark in opened.landmarks()}

    def paths(self):
        with Map(self.path) as opened:
            return [path.name for path in opened.paths()]

    def camera(self, number):
        with Map(self.path) as opened:
            return opened.picture_named(f"{number:06}.jpg").map_from_camera.translation

    def put(self, name, position, kind="entrance", note=""):
        Editor(self.path).add_landmark(Spot(position, 0.1, 5, ()), name, kind, note)


@pytest.fixture(scope="module")
def shared_tab(browser, street_map, mapping_walk):
    path = shutil.copy(street_map, street_map.with_name("editor.map"))
    expect.set_options(timeout=90_000)
    with (
        serving(path, "--camera", mapping_walk.camera, folder=path.parent) as address,
        browser.new_context(has_touch=True) as context,
    ):
        context.set_default_timeout(90_000)
        yield Tab(context.new_page(), address, path)


@pytest.fixture
def tab(shared_tab, street_map):
    """No script may fail. What is asked of another host is answered here, and kept in `foreign`."""
    page, faults, shared_tab.foreign = shared_tab.page, [], []
    tile = cv2.imencode(".png", np.full((256, 256), 200, np.uint8))[1].tobytes()

    def intercept(route):
        shared_tab.foreign.append(route.request.url)
        route.fulfill(body=tile, content_type="image/png")

    def note(error):
        faults.append(error)

    shutil.copy(street_map, street_map.with_name("fresh.map")).replace(shared_tab.path)
    page.route(re.compile(r"^https?://(?!127\.0\.0\.1:)"), intercept)
    page.on("pageerror", note)
    yield shared_tab
    page.goto("about:blank")
    page.remove_listener("pageerror", note)
    page.unroute_all()
    assert not faults
    assert not shared_tab.foreign


def test_drag_wheel_and_keys_move_the_plan_and_the_street_map_is_a_switch(tab):
    tab.open()
    page, start = tab.page, tab.view()
    for drags in 1, 2:
        page.mouse.move(600, 600)
        page.mouse.down()
        page.mouse.move(800, 600, steps=2)
        page.mouse.up()
        tab.until_view(f"Math.abs(x - {start[0] - 200 * drags / tab.pixels_a_metre()}) < 0.1")
    page.mouse.wheel(0, -120)
    tab.until_view(f"zoom > {start[2] + 0.1}")
    y = tab.view()[1]
    tab["#plan"].press("ArrowUp")
    tab.until_view(f"y > {y + 0.1}")
    moved = tab.view()
    page.reload()
    expect(tab.button("Mark a path")).to_be_visible()
    assert tab.view() == pytest.approx(moved, abs=0.05)
    tab.button("Show all").click()
    assert tab.view() == pytest.approx(start, abs=0.05)

    expect(tab["#legend-list"]).to_contain_text(re.compile("Thin.*Crossing button.*Your photo"))
    assert not tab.foreign
    tab.field("Street map").check()
    expect(tab[".leaflet-tile-loaded"].first).to_be_visible()
    tab.check()
    with Map(tab.path) as opened:
        latitude, longitude, _ = opened.frame.to_geo([*start[:2], 0])
        far = opened.frame.to_geo([7000, -7000, 0])
        origin = opened.frame.origin[:2]
    column, row = np.array(
        [longitude / 180, -math.asinh(math.tan(math.radians(latitude))) / math.pi]
    )
    name = f"19/{int((column + 1) * 2**18)}/{int((row + 1) * 2**18)}.png"
    expect(
        tab[f".leaflet-tile-loaded[src='https://tile.openstreetmap.org/{name}']"]
    ).to_be_attached()
    off_m = page.evaluate(
        """async ([origin, far]) => {
            const { projection } = (await import("./editor-crs.js")).metricCrs(origin);
            const true_ = L.Projection.SphericalMercator.project(L.latLng(far));
            return projection.project(L.latLng(-7000, 7000)).distanceTo(true_) }""",
        [origin, far[:2]],
    )
    assert off_m < 2
    expect(tab[".leaflet-tile:not(.leaflet-tile-loaded)"]).to_have_count(0)
    tab.field("Street map").uncheck()
    expect(tab[".leaflet-tile"]).to_have_count(0)
    tab.foreign.clear()


def test_on_a_phone_fingers_move_the_plan_and_a_near_tap_opens_a_picture(tab):
    tab.open(PHONE)
    touch, start = tab.page.context.new_cdp_session(tab.page), tab.view()

    def gesture(*steps):
        for number, fingers in enumerate([*steps, []]):
            kind = "touchStart" if not number else "touchMove" if fingers else "touchEnd"
            points = [{"x": x, "y": 300, "id": n} for n, x in enumerate(fingers)]
            touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
            tab.page.evaluate(PAINTED)

    box = tab["#plan"].bounding_box()
    assert box["width"] == 390
    assert box["height"] > 300
    gesture([170, 220], [160, 230], [145, 245])
    tab.until_view(f"Math.abs(zoom - {start[2] + 1}) < 0.1")
    gesture([100], [130], [160])
    tab.until_view(f"x < {start[0] - 40 / tab.pixels_a_metre()}")
    x, y = tab.pixel(tab.camera(7))
    tab.page.touchscreen.tap(x, y + 16)
    expect(tab["#picture-title"]).to_have_text("000007.jpg")
    expect(tab["#shown"]).to_be_in_viewport(ratio=0.99)
    tab.check()
    tab.page.go_back()
    expect(tab.button("Mark a path")).to_be_in_viewport()
    tab.page.goto(f"{tab.address}map#page=picture&name=000001.jpg")
    tab.page.wait_for_url(re.compile("view="))
    assert tab.view()[:2] == pytest.approx(tab.camera(1)[:2], abs=1)


def test_a_tag_is_shown_before_it_is_saved_and_nothing_is_lost(tab):
    tab.put("Door", tab.camera(12) + np.array([0, 3, 0]), note="Ring twice")
    tab.open(state="page=picture&name=000003.jpg")
    tab.field("Name").fill("door")
    tab.button("Save").click()
    expect(tab["#error"]).to_contain_text("first click a spot")
    tab.click_picture(0.8, 0.4)
    tab.field("Name").press("Escape")
    tab.page.reload()
    expect(tab.field("Name")).to_have_value("door")
    expect(tab["#verdict"]).to_contain_text(re.compile(r"Found \S+\sm from 000003.jpg, to within"))
    expect(tab["#confirming img"].nth(1)).to_have_js_property("naturalWidth", 256)
    tab.check()
    tab.button("Save").click()
    expect(tab["#question"]).to_contain_text("already has a landmark named Door")
    tab.check()
    tab.button("Choose another name").click()
    expect(tab.field("Name")).to_be_focused()
    assert list(tab.landmarks()) == ["Door"]

    tab.button("Save").click()
    tab.button("Replace it").click()
    expect(tab["#landmark-title"]).to_have_text("door")
    with Map(tab.path) as opened:
        place = opened.frame.to_geo(tab.landmarks()["door"].position)
    assert STREET_FRAME.to_local(place)[1] == pytest.approx(WALL_Y, abs=0.3)
    tab.button("Undo").click()
    expect(tab["#status"]).to_contain_text("Undone: Tagged door")
    assert {name: mark.note for name, mark in tab.landmarks().items()} == {"Door": "Ring twice"}


def test_a_tag_by_keyboard_is_sent_once_and_cancel_cancels(tab):
    tab.open()
    held = []
    tab.page.route("**/api/landmarks", lambda route: held.append(route))

    def prepare():
        tab.field("Find").fill("03.jpg")
        tab.keys("Enter", *["ArrowRight"] * 6, "ArrowUp", "ArrowUp")
        expect(tab["#cursor-place"]).to_have_text("80.0% across, 40.0% down")
        tab.keys("Enter")
        expect(tab.field("Name")).to_be_focused()
        tab.page.keyboard.type("Bakery")

    def release():
        while not held:
            tab.page.evaluate(PAINTED)
        held.pop().continue_()

    prepare()
    tab.button("Save").click()
    expect(tab["#status"]).to_have_text("Saving…")
    tab.button("Cancel").click()
    release()
    expect(tab["#status"]).to_have_text("Cancelled. Nothing was saved.")
    assert not tab.landmarks()
    expect(tab.button("Redo")).to_be_disabled()

    prepare()
    tab.keys("Enter", "Enter")
    tab.field("Note").fill("Step")
    tab.keys("Enter")
    release()
    expect(tab["#status"]).to_have_text("Edited Bakery.")
    expect(tab["#landmark-title"]).to_be_focused()
    assert {name: mark.note for name, mark in tab.landmarks().items()} == {"Bakery": "Step"}
    assert not held


def test_a_refused_tag_leads_to_a_second_picture_in_a_map_with_no_gps(tab):
    take_off_the_earth(tab.path)
    tab.open(state="page=picture&name=000000.jpg")
    expect(tab.field("Street map")).to_have_count(0)
    tab.click_picture(0.571, 0.451)
    expect(tab["#verdict"]).to_contain_text("A mark in a second picture may settle it")
    expect(tab.button("Cancel")).to_be_in_viewport()
    tab.check()
    tab.button(re.compile("Mark it in")).click()
    style = tab["#suggested"].evaluate("ring => [ring.style.left, ring.style.top]")
    tab.click_picture(*(float(share[:-1]) / 100 for share in style))
    expect(tab.button(re.compile("Take back"))).to_have_count(2)
    expect(tab["#verdict"]).to_contain_text("Found")
    tab.field("Name").fill("Hall")
    tab.button("Save").click()
    expect(tab["#landmark-facts"]).to_contain_text(re.compile(r"Entrance at x \S+ m, y"))


def test_a_landmark_is_found_edited_moved_and_removed(tab):
    tab.put("<b>Bäkry</b>", tab.camera(14) + np.array([45, 2, 0]), note="<i>Step</i>")
    tab.open()
    tab.field("Find").fill("bakry")
    expect(tab["#lists li"]).to_have_text(["<b>Bäkry</b>Entrance<i>Step</i>"])
    tab.keys("Enter")
    expect(tab["#sightings li"].first).to_contain_text("000014.jpg, 45")
    tab.check()
    tab.field("Name").fill("Bakery")
    tab.field("Kind").select_option(label="Crossing button")
    tab.button("Save").click()
    expect(tab["#landmark-title"]).to_have_text("Bakery")

    tab.field("Note").fill("Not yet")
    tab.button("Route to it").click()
    tab.page.go_back()
    tab.button("Move on the plan").click()
    goal = tab.landmarks()["Bakery"].position + np.array([-2, 1, 0])
    tab.click_plan(goal)
    tab.check()
    tab.button("Move it there").dispatch_event("click", {"detail": 1})
    expect(tab["#landmark-facts"]).to_contain_text("No picture confirms its place")
    tab.button("Remove").dispatch_event("click", {"detail": 2})  # At the same pixel.
    expect(tab.field("Note")).to_have_value("Not yet")
    expect(tab["#relabel .unsaved"]).to_be_visible()
    assert tab.landmarks()["Bakery"].position == pytest.approx(goal, abs=0.1)
    tab.button("Move in a picture").click()
    tab.button("Show all").click()
    tab.click_plan(tab.camera(3))
    expect(tab["#shown"]).to_have_attribute("alt", "000003.jpg")
    tab.click_picture(0.8, 0.4)
    expect(tab["#verdict"]).to_contain_text("Found")
    tab.button("Save").click()
    tab.button("Remove").click()
    expect(tab["#status"]).to_have_text("Removed Bakery.")
    assert not tab.landmarks()
    tab.keys("Control+z")
    expect(tab["#lists"]).to_contain_text("Bakery")
    mark = tab.landmarks()["Bakery"]
    assert (mark.kind, mark.note, mark.aligned) == ("crossing_button", "<i>Step</i>", True)


def test_a_path_is_marked_cut_joined_and_removed_and_routes_follow_it(tab):
    tab.put("Bakery", tab.camera(14) + np.array([0, 3.2, 0]))
    tab.open()

    def preview_route():
        tab.button("Close").click()
        tab.button("Preview a route").click()
        tab.click_plan(tab.camera(0))
        tab.field(re.compile("^To")).select_option("Bakery")

    tab.button("Mark a path").click()
    for number in 0, 14:
        tab.click_plan(tab.camera(number))
    expect(tab["#walk-outcome"]).to_contain_text("14.0 m of path")
    tab.check()
    tab.field("Name").fill("Street")
    tab.keys("Enter")
    expect(tab["#path-title"]).to_have_text("Street")
    Editor(tab.path).add_path("Again", "000005.jpg", "000009.jpg")
    tab.button("Cut out a stretch").click()
    tab.click_plan(tab.camera(7))
    expect(tab["#cut-help"]).to_contain_text("2.0 m will be cut out. Again runs along it")
    tab.check()
    tab.button("Cut").click()
    expect(tab["#status"]).to_contain_text("Cut Street into Street and Street 2, and Again into")
    tab.field("Name").fill("Lane")
    tab.field("Join it to").select_option("Again 2")
    Editor(tab.path).remove_path("Again")
    expect(tab["#join-other option"]).to_have_count(2)
    expect(tab.field("Name")).to_have_value("Lane")
    expect(tab.field("Join it to")).to_have_value("Again 2")
    Editor(tab.path).remove_path("Again 2")
    tab.check()
    preview_route()
    expect(tab["#route-outcome"]).to_contain_text("No path leads there")

    tab.button("Close").click()
    tab.button(re.compile("^Street 2")).click()
    tab.field("Join it to").select_option("Street")
    tab.button("Join").click()
    expect(tab["#status"]).to_have_text("Joined Street to Street 2.")
    preview_route()
    phrases = ["To Bakery entrance, 17 metres", "The path ends", "Arrived"]
    expect(tab["#phrases li"]).to_contain_text(phrases)
    tab.page.evaluate("dispatchEvent(new PopStateEvent('popstate'))")  # The same address again.
    expect(tab["#route-outcome.warning"]).to_contain_text("3.2 m at the end follow no path")
    tab.check()
    tab.button("Close").click()
    tab.button(re.compile("^Street 2")).click()
    tab.button("Remove").click()
    expect(tab["#status"]).to_have_text("Removed Street 2.")
    assert not tab.paths()


def test_other_writers_are_followed(tab):
    tab.put("Door", tab.camera(3))
    tab.open(state="page=landmark&name=Door")
    with edit_map(tab.path) as (opened, writer):
        writer.remove("Door")
        thin = replace(opened.picture(1), name="new.jpg", path=None)
        writer.add_picture(thin, opened.points(1)[:5], opened.thumbnail(1))
    expect(tab["#error"]).to_have_text("The map has no landmark named Door.")
    expect(tab["#lists"]).to_contain_text(re.compile("Thin coverage.*new.jpg"))
    tab.button("new.jpg").click()
    expect(tab["#shown"]).to_be_visible()


def test_a_photo_is_placed_or_else_refused_with_advice(tab, second_frames, tmp_path):
    tab.open(PHONE)
    jpeg = cv2.imencode(".jpg", second_frames[0].image)[1].tobytes()
    with tab.page.expect_file_chooser() as chooser:
        tab.button("Place a photo").click()
    chooser.value.set_files({"name": "a.jpg", "mimeType": "image/jpeg", "buffer": jpeg[:900]})
    expect(tab["#error"]).to_have_text(re.compile(r"^a.jpg cannot be used: [^/]+ another photo.$"))
    expect(tab["#error"]).to_be_in_viewport(ratio=1)
    tab.check()
    blank = cv2.imencode(".jpg", np.zeros_like(second_frames[0].image))[1].tobytes()
    tab["#photo"].set_input_files({"name": "b.jpg", "mimeType": "image/jpeg", "buffer": blank})
    expect(tab["#error"]).to_contain_text(re.compile("b.jpg was not placed.*--camera"))
    (photo := tmp_path / "a.jpg").write_bytes(jpeg)
    mouse = tab.page.context.new_cdp_session(tab.page)
    data = {"items": [], "files": [str(photo)], "dragOperationsMask": 1}
    for kind in "dragEnter", "dragOver", "drop":
        mouse.send("Input.dispatchDragEvent", {"type": kind, "x": 200, "y": 200, "data": data})
    expect(tab["#status"]).to_contain_text("a.jpg was taken at")
    told = map(float, re.findall(r"\d+\.\d{6}", tab["#status"].inner_text()))
    assert STREET_FRAME.to_local((*told, 450))[:2] == pytest.approx((3, 0.3), abs=0.3)


def test_names_at_one_spot_by_the_edge_stay_on_the_plan_and_apart(tab):
    tab.page.goto(f"{tab.address}editor.css")  # Any address of this origin can import a script.
    boxes = tab.page.evaluate(
        """async () => { const room = new (await import("./editor-labels.js")).Room([390, 330], []);
            const take = () => room.take([370, 160], [120, 24], [8, 20, 34, 48, 74, 100]);
            return Array.from({ length: 6 }, take) }"""
    )
    covered = np.zeros((330, 390), int)
    for left, top, width, height in np.array(boxes, int):
        covered[top : top + height, left : left + width] += 1
    assert np.count_nonzero(covered == 1) == 6 * 120 * 24
