"""The page in Chromium, against a `cbir-nav serve` process."""

import re

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect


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


def test_search_mark_and_turn_pages_by_keyboard(page, index_address, index):
    page.goto(index_address)
    expect(page.locator("#status")).to_have_text("30 found, page 1 of 2.")
    choose(page, index.with_name("photos") / "town/1.png")
    expect(results(page).first).to_have_text("town/1.png")
    press(page, button(page, "Not like this: town/1.png"), "Space")
    expect(button(page, "Not like this: town/1.png")).to_have_attribute("aria-pressed", "true")
    check_accessibility(page)
    liked = results(page).nth(5).inner_text()
    press(page, button(page, f"More like this: {liked}"), "Space")
    press(page, button(page, "Search again"), "Enter")
    expect(page.locator("#status")).to_have_text("29 found, page 1 of 2. 2 marked.")
    expect(results(page).first).to_have_text(liked)
    expect(page.locator("#results-title")).to_be_focused()
    button(page, "Next page").press("Enter")
    expect(results(page)).to_have_count(5)
    with page.expect_popup() as original:
        press(page, results(page).first, "Enter")
    # A tab is announced as soon as its response begins, before its document holds the picture.
    expect(original.value.locator("img")).to_have_js_property("naturalWidth", 200)


def test_paint_by_keyboard(page, index_address):
    page.goto(index_address)
    expect(results(page)).to_have_count(24)
    press(page, page.get_by_text("Or draw it"), "Enter")
    press(page, page.get_by_label("black"), *["ArrowLeft"] * 8)
    expect(page.get_by_label("blue", exact=True)).to_be_checked()
    press(page, button(page, "Fill the pad"), "Enter")
    page.get_by_label("red", exact=True).check()
    page.get_by_label("Scribble pad").focus()
    press(
        page, page.get_by_label("Scribble pad"), *["ArrowLeft"] * 10, "Space", *["ArrowRight"] * 20
    )
    expect(page.locator("#pad-status")).to_have_text("Painting, 100% across, 50% down")
    press(page, button(page, re.compile("^Search$")), "Enter")
    expect(results(page).first).to_have_text("flag.tiff")
    expect(page.get_by_label("Method")).to_have_value("sketch")


def test_a_dropped_picture_names_its_building_and_notes_stay_text(page, index_address, index):
    page.set_viewport_size({"width": 320, "height": 700})
    page.goto(index_address)
    expect(results(page).filter(has_text="<i>é & 50%#?.jpg")).to_have_count(1)
    page.wait_for_function(
        "() => [...document.querySelectorAll('li img')].every(i => i.naturalWidth)"
    )
    page.get_by_label("Method").select_option("building")
    for content, where, words in [
        (
            (index.with_name("photos") / "town/2.png").read_bytes(),
            "#status",
            "Town hall. <b>Ramp</b> & bell",
        ),
        (b"no picture", "#error", "not a picture of a known format"),
    ]:
        dropped = page.evaluate_handle(
            "bytes => { const d = new DataTransfer();"
            " d.items.add(new File([new Uint8Array(bytes)], 'a.png')); return d }",
            list(content),
        )
        page.dispatch_event("body", "drop", {"dataTransfer": dropped})
        expect(page.locator(where)).to_contain_text(words)
        expect(page.locator("main b, main i")).to_have_count(0)
        assert page.evaluate("document.documentElement.scrollWidth") <= 320
