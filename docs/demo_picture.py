"""Make demo.png from the demo's report: python docs/demo_picture.py demo/report.html."""

import io
import shutil
import sys
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

AT_S = 1.2
ARRANGE = """() => {
  const one = selector => document.querySelector(selector);
  const figures = [...one("dl").children].slice(1, 4);
  one("dl").replaceChildren(...figures);
  one("#track").prepend(one("dl"));
  one(".moment").replaceChildren(one("#seen"), one("#track"));
}"""
STYLE = """
.moment { grid-template-columns: 1fr 1fr; gap: 14px; padding: 12px; background: var(--card) }
.moment section { padding: 0; border: 0 }
.heading, .age, figcaption, #seen .legend { display: none }
#control { position: static }
.stage { max-width: none }
dl { flex-wrap: nowrap; margin-bottom: 8px }
dl > div { flex: 1 }
dd { font-size: 1.45rem }
dt { font-size: .85rem }
"""

with sync_playwright() as playwright:
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
    page = browser.new_page(viewport={"width": 1000, "height": 800})
    page.goto(Path(sys.argv[1]).resolve().as_uri() + f"#t={AT_S}")
    page.evaluate(ARRANGE)
    page.add_style_tag(content=STYLE)
    page.evaluate("dispatchEvent(new HashChangeEvent('hashchange'))")  # Draw at the new sizes.
    picture = Image.open(io.BytesIO(page.locator(".moment").screenshot())).convert("RGB")
few_colours = picture.quantize(256, Image.Quantize.FASTOCTREE, kmeans=2)
few_colours.save(Path(__file__).with_name("demo.png"), optimize=True)
