"""The page in Chromium, against a `cbir-nav serve` process."""

import re

import cv2
import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from cbir_nav.simulation.street.layout import STREET_FRAME, WALL_Y
from cbir_nav.store.map import Map


def tab_to(page, target):
    for _ in range(150):
        if target.evaluate("element => element === document.activeElement"):
            return
        page.keyboard.press("Tab")
    pytest.fail(f"Tab never reaches {target}")


def press(page, target, *keys):
    tab_to(page, target)
    for key in keys:
        page.keyboard.press(key)


def choose(page, path):
    with page.expect_file_chooser() as chooser:
        press(page, page.get_by_label("Drop a picture"), "Space")
    chooser.value.set_files(path)


def check_accessibility(page):
    results = Axe().run(page)
    assert not results.violations_count, results.generate_report()


def results(page):
    return page.locator("#results a")


def button(page, name):
    return page.get_by_role("button", name=name)


def test_a_photo_is_localized_and_a_click_tags_a_landmark(
    page, map_address, map_copy, second_frames, second_steps, tmp_path
):
    page.goto(map_address)
    expect(page.get_by_role("img", name="Plan of 15 pictures and 0 landmarks")).to_be_visible()
    cv2.imwrite(str(tmp_path / "photo.png"), second_frames[0].image)
    choose(page, tmp_path / "photo.png")
    expect(page.locator("#position")).to_contain_text("Taken at")
    told = map(float, re.findall(r"\d+\.\d{6}", page.locator("#position").inner_text()))
    assert STREET_FRAME.to_local((*told, 450))[:2] == pytest.approx((3, 0.3), abs=0.3)
    expect(results(page).first).to_have_text(re.compile(r"0[2-4]\.jpg"))

    press(page, button(page, "Tag a landmark").first, "Enter")
    page.wait_for_function("() => document.getElementById('tagged').naturalWidth")
    box = page.locator("#tagged").bounding_box()
    page.locator("#tagged").click(position={"x": 0.8 * box["width"], "y": 0.4 * box["height"]})
    check_accessibility(page)
    tab_to(page, page.get_by_label("Name"))
    for words, key in [("<b>Bakery</b>", "Tab"), ("stairs", "Tab"), ("Two steps", "Enter")]:
        page.keyboard.type(words)
        page.keyboard.press(key)
    expect(page.locator("#landmarks")).to_contain_text("<b>Bakery</b> (stairs) at 4")
    expect(page.locator("#results")).to_contain_text("Landmarks: <b>Bakery</b>")
    with Map(map_copy) as opened:
        (landmark,) = opened.landmarks()
        in_street = STREET_FRAME.to_local(opened.frame.to_geo(landmark.position))
    assert landmark.note == "Two steps"
    assert in_street[1] == pytest.approx(WALL_Y, abs=0.3)
    expect(page.locator("#position")).to_contain_text("Confirmed by 0000")

    button(page, "Tag a landmark").first.click()
    page.get_by_label("Name").fill("<b>bakery</b>")
    page.get_by_label("Across").fill("80")
    page.get_by_label("Down").fill("40")
    button(page, "Save the landmark").click()
    expect(page.locator("#tag-error")).to_contain_text("already has a landmark named")
    expect(page.locator("#landmarks")).to_contain_text("Two steps")
    button(page, "Replace the earlier one").click()
    expect(page.locator("#landmarks li")).to_have_text([re.compile("^<b>bakery</b> .entrance")])


def test_a_map_with_no_gps_is_shown_in_metres_and_a_refused_tag_leads_on(page, indoor_address):
    page.goto(indoor_address)
    button(page, "Tag a landmark: 000000.jpg").click()
    expect(page.get_by_text("North is up")).to_be_hidden()
    page.get_by_label("Name").fill("Hall")
    page.get_by_label("Across").fill("57.1")
    page.get_by_label("Down").fill("45.1")
    button(page, "Save the landmark").click()
    button(page, "Look for it in").click()
    expect(page.locator("#tagged")).not_to_have_attribute("alt", "000000.jpg")
    button(page, "Save the landmark").click()
    expect(page.locator("#landmarks")).to_contain_text(re.compile(r"Hall .entrance. at x \S+ m, y"))
