"""Retakes docs/page.png from a running `gistgrid serve`. Needs Playwright, Pillow, and Chromium on PATH.

python benchmarks/screenshot.py [URL]
"""

import argparse
import io
import shutil
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("url", nargs="?", default="http://127.0.0.1:8000")
    url = parser.parse_args().url
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1360, "height": 1100})
        page.goto(url)
        page.get_by_label("Topics, one a line").fill("refund\nwifi problems\ncancellation")
        page.get_by_role("button", name="Support call").click()
        page.locator("td[data-turns]").first.click()
        page.evaluate("scrollTo(0, 0)")
        rows = page.locator("tbody").bounding_box()
        down_to_last_topic = {"x": 0, "y": 0, "width": 1360, "height": rows["y"] + rows["height"] + 1}
        picture = Image.open(io.BytesIO(page.screenshot(clip=down_to_last_topic)))
    picture.quantize().save(Path(__file__).parent.parent / "docs" / "page.png", optimize=True)


if __name__ == "__main__":
    main()
