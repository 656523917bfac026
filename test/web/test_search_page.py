"""The search page in Chromium, against a `cbir-nav serve` process."""

import re

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

PHONE = {"width": 390, "height": 720}
BROWSING = "Browsing the pictures, page 1 of 2."
RED, BLUE, WHITE = [208, 32, 32], [32, 64, 208], [255, 255, 255]


@pytest.fixture
def photos(index):
    return index.with_name("photos")


@pytest.fixture
def tab(page, index_address):
    page.goto(index_address)
    expect(status(page)).to_have_text(BROWSING)
    return page


def status(tab):
    return tab.locator("#status")


def results(tab):
    """Only those of a finished search."""
    return tab.locator("#results:not([inert]) a")


def button(tab, name):
    return tab.get_by_role("button", name=name, exact=True)


def check_accessibility(tab):
    found = Axe().run(tab)
    assert not found.violations_count, found.generate_report()


def press(tab, target, *keys):
    """Reach the target with Tab alone."""
    element = target.element_handle()
    for _ in range(60):
        if element.evaluate("element => element === document.activeElement"):
            break
        tab.keyboard.press("Tab")
    expect(target).to_be_focused()
    for key in keys:
        tab.keyboard.press(key)


def choose(tab, path):
    tab.locator("#file").set_input_files(path)


def drop(tab, path):
    """Through the browser's own input, as from a file manager."""
    devtools = tab.context.new_cdp_session(tab)
    data = {"items": [], "files": [str(path)], "dragOperationsMask": 1}
    for step in ("dragEnter", "dragOver", "drop"):
        devtools.send("Input.dispatchDragEvent", {"type": step, "x": 200, "y": 300, "data": data})


def expect_colour(tab, x, y, rgb):
    pixel = "(pad, [x, y]) => [...pad.getContext('2d').getImageData(x, y, 1, 1).data.slice(0, 3)]"
    assert tab.locator("#pad").evaluate(pixel, [x, y]) == rgb


def fill(tab, colour):
    tab.get_by_label(colour, exact=True).check()
    button(tab, "Fill the pad").click()


def test_reload_back_and_a_bookmark_keep_the_place(tab, photos):
    check_accessibility(tab)
    with tab.expect_file_chooser() as chooser:
        press(tab, button(tab, "Choose a picture"), "Space")
    chooser.value.set_files(photos / "town/1.png")
    expect(status(tab)).to_have_text("30 found, page 1 of 2.")
    expect(results(tab).first).to_have_text("town/1.png")
    button(tab, "Next page").press("Enter")
    expect(tab.locator("#results-title")).to_be_focused()
    second_page = results(tab).all_inner_texts()
    like = f"More like this: {second_page[0]}"
    press(tab, button(tab, like), "Space")
    expect(button(tab, like)).to_be_focused()

    bookmarked = tab.context.new_page()
    bookmarked.goto(tab.url)
    tab.reload()
    for shown in (bookmarked, tab):
        expect(status(shown)).to_have_text("30 found, page 2 of 2. 1 marked.")
        expect(results(shown)).to_have_text(second_page)
        expect(button(shown, like)).to_have_attribute("aria-pressed", "true")
        expect(shown.locator("#source-name")).to_have_text("1.png")
    bookmarked.close()
    for words in ("30 found, page 1 of 2.", BROWSING):
        tab.go_back()
        expect(status(tab)).to_have_text(words)

    tab.goto(f"{tab.url}#photo=of-another-browser&pad=cut.off&page=x")
    expect(tab.get_by_role("alert")).to_contain_text("does not have the photo")
    button(tab, "Remove the picture from the search").click()
    expect(status(tab)).to_have_text(BROWSING)


def test_a_result_becomes_the_query_and_marks_are_taken_back(tab):
    results(tab).filter(has_text="park/10.png").click()
    expect(tab.locator("#viewed")).to_have_js_property("naturalWidth", 200)
    check_accessibility(tab)
    button(tab, "Search by this picture").click()
    expect(results(tab).first).to_have_text("park/10.png")
    unwanted, wanted = results(tab).nth(1).inner_text(), results(tab).nth(20).inner_text()
    button(tab, f"Not like this: {unwanted}").click()
    button(tab, f"More like this: {wanted}").click()
    expect(button(tab, "Search with the marks")).to_be_in_viewport()
    check_accessibility(tab)
    button(tab, "Search with the marks").click()
    expect(status(tab)).to_have_text("29 found, page 1 of 2. 2 marked.")
    assert wanted in results(tab).all_inner_texts()[:2]
    button(tab, f"Take back: {unwanted}").click()
    expect(status(tab)).to_have_text("30 found, page 1 of 2. 1 marked.")

    results(tab).first.click()
    tab.keyboard.press("Escape")
    expect(tab).not_to_have_url(re.compile("view="))
    button(tab, f"Search by this: {wanted}").click()
    expect(status(tab)).to_have_text("30 found, page 1 of 2.")
    expect(tab.locator("#marks li")).to_have_count(0)


def test_the_method_follows_the_query_and_the_drawing_stays(tab, photos):
    chosen = tab.locator("#method-help")
    press(tab, tab.get_by_text("Or draw it"), "Enter")
    expect(button(tab, "Undo")).to_be_disabled()
    press(tab, tab.get_by_label("black"), *["ArrowLeft"] * 8)
    press(tab, button(tab, "Fill the pad"), "Enter")
    expect(chosen).to_contain_text("Painting or drawing")
    tab.get_by_label("red", exact=True).check()
    choose(tab, photos / "flag.tiff")
    expect(chosen).to_contain_text("Learn from my marks")
    expect(tab.locator("#preview")).to_have_js_property("naturalWidth", 200)
    expect_colour(tab, 160, 120, BLUE)
    button(tab, "Not like this: flag.tiff").click()

    pad = tab.get_by_label("Scribble pad")
    pad.focus()
    press(tab, pad, *["ArrowLeft"] * 10, "Space", *["ArrowRight"] * 20, "Space")
    expect(tab.locator("#pad-status")).to_have_text("Lifted, 100% across, 50% down")
    expect_colour(tab, 160, 120, RED)
    expect(chosen).to_contain_text("Painting or drawing")
    expect(status(tab)).to_have_text("30 found, page 1 of 2.")
    expect(results(tab).first).to_have_text("flag.tiff")
    pad.click(button="right", position={"x": 20, "y": 20})
    expect_colour(tab, 20, 20, BLUE)
    check_accessibility(tab)

    button(tab, "More like this: flag.tiff").click()
    button(tab, "Clear").click()
    expect_colour(tab, 160, 120, WHITE)
    expect(status(tab)).to_have_text(BROWSING)
    button(tab, "Undo").click()
    expect_colour(tab, 160, 120, RED)
    tab.get_by_label("Method").select_option(label="Name the building")
    fill(tab, "green")
    expect(status(tab)).to_contain_text("Building: not known.")


def test_a_refused_file_changes_nothing(tab, photos, tmp_path):
    tab.get_by_text("Or draw it").click()
    fill(tab, "blue")
    choose(tab, photos / "town/1.png")
    expect(results(tab).first).to_have_text("town/1.png")
    drop(tab, photos / "town/2.png")
    expect(results(tab).first).to_have_text("town/2.png")
    address, error = tab.url, tab.locator("#error")
    for name, content, reason in [("a.txt", "words", "known format"), ("b.png", "", "empty")]:
        (tmp_path / name).write_text(content)
        drop(tab, tmp_path / name)
        expect(error).to_have_text(re.compile(f"Cannot use {name}: .*{reason}"))
        expect(tab.locator("#source-name")).to_have_text("2.png")
        expect(results(tab).first).to_have_text("town/2.png")
        expect_colour(tab, 160, 120, BLUE)
        assert tab.url == address
    tab.get_by_label("Keywords").fill("town")
    tab.keyboard.press("Enter")
    expect(status(tab)).to_have_text("3 found. Only those with “town”.")
    expect(error).to_be_empty()

    tab.get_by_text("Position and accuracy").click()
    tab.get_by_label("Radius").fill("0")
    tab.keyboard.press("Enter")
    expect(error).to_contain_text("more than 0 m")
    expect(error).to_be_in_viewport(ratio=1)
    expect(status(tab)).to_be_empty()
    check_accessibility(tab)
    button(tab, "Start again").click()
    expect(status(tab)).to_have_text(BROWSING)


def test_a_slow_answer_is_never_shown_for_a_later_search(tab):
    waiting = []
    tab.route("**/api/search*", lambda route: waiting.append(route), times=1)
    with tab.expect_request("**/api/search*"):
        button(tab, "Search by this: flag.tiff").click()
    expect(status(tab)).to_have_text("Searching…")
    expect(button(tab, "Next page")).to_be_disabled()
    check_accessibility(tab)
    tab.get_by_label("Keywords").fill("nowhere")
    tab.keyboard.press("Enter")
    waiting[0].continue_()
    expect(status(tab)).to_have_text("Nothing found. Only those with “nowhere”.")


def test_a_phone_paints_by_touch_and_keeps_the_answer_in_view(tab, photos):
    tab.set_viewport_size(PHONE)
    devtools = tab.context.new_cdp_session(tab)
    devtools.send("Emulation.setTouchEmulationEnabled", {"enabled": True})
    expect(results(tab).filter(has_text="<i>é & 50%#?.jpg")).to_have_count(1)
    tab.get_by_text("Or draw it").click()
    fill(tab, "blue")
    tab.get_by_label("red", exact=True).check()
    tab.locator("#pad").evaluate("pad => pad.scrollIntoView({block: 'center'})")
    box = tab.locator("#pad").bounding_box()
    for step, share in [("touchStart", 0.02), ("touchMove", 0.5), ("touchMove", 0.98)]:
        finger = {"x": box["x"] + share * box["width"], "y": box["y"] + box["height"] / 2}
        devtools.send("Input.dispatchTouchEvent", {"type": step, "touchPoints": [finger]})
    devtools.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    expect(tab).to_have_url(re.compile(r"pad=\w+\.d02020"))
    tab.reload()
    expect(results(tab).first).to_have_text("flag.tiff")
    expect_colour(tab, 240, 120, RED)
    expect(status(tab)).to_be_in_viewport(ratio=1)

    tab.get_by_label("Method").select_option("building")
    drop(tab, photos / "town/2.png")
    expect(status(tab)).to_contain_text("Building: Town hall.")
    expect(results(tab).first).to_be_in_viewport()
    expect(tab.locator("#notes")).to_have_text("<b>Ramp</b> & bell")
    expect(tab.locator("main b, main i")).to_have_count(0)
    drop(tab, photos / "annotations.csv")
    expect(tab.get_by_role("alert")).to_contain_text("Cannot use annotations.csv")
    expect(tab.get_by_role("alert")).to_be_in_viewport(ratio=1)
    assert tab.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    check_accessibility(tab)
