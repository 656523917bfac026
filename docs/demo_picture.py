"""Make demo.png from the demo's report: python docs/demo_picture.py demo/report.html."""

import io
import shutil
import sys
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

ARRANGE = """() => {
  const one = selector => document.querySelector(selector);
  const left = document.createElement("div"), right = document.createElement("div");
  left.append(document.images[1]);
  right.append(one("dl"), one("#track .legend"), one("#track .chart"));
  right.querySelector("dl").replaceChildren(...[...right.querySelector("dl").children].slice(1, 4));
  document.body.replaceChildren(left, right);
}"""
STYLE = """
body { display: grid; grid-template-columns: 1fr 1fr; gap: 14px; max-width: none; padding: 12px }
img { height: 100%; object-fit: cover }
dl { margin: 0; grid-template-columns: repeat(3, 1fr) }
svg text { font-size: 17px }
.chart { min-width: 0; overflow: visible }
"""

with sync_playwright() as playwright:
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
    page = browser.new_page(viewport={"width": 1000, "height": 400})
    page.goto(Path(sys.argv[1]).resolve().as_uri())
    page.evaluate(ARRANGE)
    page.add_style_tag(content=STYLE)
    picture = Image.open(io.BytesIO(page.locator("body").screenshot())).convert("RGB")
few_colours = picture.quantize(256, Image.Quantize.FASTOCTREE, kmeans=2)
few_colours.save(Path(__file__).with_name("demo.png"), optimize=True)
