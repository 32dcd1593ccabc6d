"""The page, as Chromium shows it."""

import os
import shutil
from pathlib import Path

import pytest
from selenium import webdriver

pytestmark = pytest.mark.skipif(not shutil.which("chromedriver"), reason="needs chromium and chromedriver")
MARKUP = "<img src=x onerror=alert(1)><b>&amp;"
SOURCE = f"""int run(int n, int* p) {{
  int a[8] = {{0}};
  a[n % 8] = 1;
  a[n] = 2;  // </div></script>{MARKUP} caf\xe9
  return p[1];
}}
"""


@pytest.fixture(scope="module")
def browser():
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium") or ""
    flags = ["headless", "disable-gpu", "disable-background-networking", "disable-component-update", "no-first-run"]
    for flag in [*flags, "window-size=1100,900", *["no-sandbox"] * (os.geteuid() == 0)]:
        options.add_argument(f"--{flag}")
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as driver:
        yield driver


def test_the_report_shows_source_as_text_and_draws_the_fault(command, browser):
    Path(f"{MARKUP}.c").write_text(SOURCE, "utf-8")
    assert command("check", f"{MARKUP}.c", "--format", "html", "-o", "report.html")[0] == 1
    browser.get(Path("report.html").absolute().as_uri())

    def found(selector):
        return browser.find_elements("css selector", selector)

    assert not found("img, b, script") and not browser.execute_script("return performance.getEntriesByType('resource')")
    assert f"{MARKUP}.c:4" in found(".finding")[0].text and f"</script>{MARKUP} caf\xe9" in found(".finding")[0].text
    marks = {line.get_attribute("data-line"): line.get_attribute("data-mark") for line in found("details .line")}
    assert [marks[n] for n in "345"] == ["proved", "faulty", "unknown"]
    buffer, stray = (shape.rect for shape in found(".buffer rect"))
    assert stray["width"] > 5 and abs(stray["x"] - buffer["x"] - buffer["width"]) < 3
    assert found(".map .fault")[0].is_displayed()
    found(".finding a")[0].click()
    assert "a[n] = 2" in found(":target")[0].text


def test_a_map_is_a_picture(command, browser):
    Path("a.c").write_text("int run(int w, int h) { int a[64] = {0}; return w < 20 && h < 20 ? a[w * h] : 0; }")
    command("map", "a.c", "--over", "w=1..12", "--over", "h=1..12", "--format", "svg", "-o", "map.svg")
    browser.get(Path("map.svg").absolute().as_uri())
    assert len(browser.find_elements("css selector", ".fault")) == 7  # the rows from h = 6
