"""hst-view's page, in headless Chromium."""

import base64
import json
import shlex
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
from support import CENTER, MU, disc_and_air, read_volume, recon, write_scan
from viewer import viewing, wait_for

webdriver = pytest.importorskip("selenium.webdriver")
pytestmark = pytest.mark.skipif(not shutil.which("chromedriver"), reason="there is no Chromium")

HTML = "<img src=x onerror=document.title=1>"


class Page:
    def __init__(self, browser):
        self.browser = browser

    def open(self, viewer):
        self.browser.get(viewer.address)
        self.settle()

    def __getitem__(self, name):
        return self.browser.find_element("id", name)

    def value(self, name):
        return self[name].get_property("value")

    def settle(self):
        wait_for(lambda: self.browser.execute_script("return document.body.ariaBusy") == "false")

    def press(self, keys):
        webdriver.ActionChains(self.browser).send_keys(keys).perform()
        self.settle()

    def type(self, name, text):
        self["filter"].clear()
        self["filter"].send_keys(name)
        self[f"setting-{name}"].send_keys(webdriver.Keys.CONTROL + "a" + webdriver.Keys.NULL + "\b" + text + "\n")
        self.press(webdriver.Keys.ESCAPE)

    def slice(self, size=128):
        """The value that the grey in the middle of each voxel stands for."""
        script = """const { width, height } = arguments[0];
          const { data } = arguments[0].getContext("2d").getImageData(0, 0, width, height);
          return [height, btoa(Array.from(data.filter((_, i) => i % 4 === 0), (c) => String.fromCharCode(c)).join(""))]"""
        height, text = self.browser.execute_script(script, self["slice-picture"])
        greys = np.frombuffer(base64.b64decode(text), "u1").reshape(height, -1)
        middles = (np.arange(size) + 0.5) / size - 0.5
        rows, columns = ((length / 2 + middles * min(greys.shape)).astype(int) for length in greys.shape)
        black, white = float(self.value("black")), float(self.value("white"))
        return black + (white - black) * greys[np.ix_(rows, columns)] / 255


@pytest.fixture
def page(tmp_path):
    options = webdriver.ChromeOptions()
    # Chromium's sandbox does not start in a container. It is to reach nothing but the viewer.
    for flag in "--headless=new", "--no-sandbox", "--disable-dev-shm-usage", "--window-size=1300,950":
        options.add_argument(flag)
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
    options.add_argument("--no-proxy-server")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    service = webdriver.chrome.service.Service(shutil.which("chromedriver"))
    with webdriver.Chrome(service=service, options=options) as browser:
        yield Page(browser)
        assert not [entry for entry in browser.get_log("browser") if entry["source"] not in ("network", "rendering")]


def blur(image):
    disc, air = disc_and_air(128)
    inner = np.zeros_like(air)
    inner[16:-16, 16:-16] = True  # Without the ticks and the scale bar.
    return np.sqrt(np.mean((image - MU * disc)[inner & (disc | air)] ** 2))


def test_the_slice_sharpens_with_the_centre_and_the_command_makes_it(page):
    scan = write_scan("scan.h5", MU * np.linspace(0.3, 1.8, 16))
    with viewing(scan, "--center", 57.5) as viewer:
        page.open(viewer)
        page.press(webdriver.Keys.ARROW_UP)
        blurs = [blur(page.slice())]
        for _ in range(2):
            page["slider-center"].send_keys(webdriver.Keys.ARROW_RIGHT * 30)
            page.settle()
            blurs.append(blur(page.slice()))
        assert page.value("setting-center") == "63.5" and blurs[0] > blurs[1] > 3 * blurs[2]

        page.type("rotate", "30")
        wait_for(lambda: "--rotate 30" in page.value("slice-command"))
        recon(*shlex.split(page.value("slice-command"))[1:])
        made = np.clip(read_volume("scan_slice7.h5")[0], float(page.value("black")), float(page.value("white")))
        assert abs(page.slice() - made)[16:-16, 16:-16].max() < 0.01 * MU

        page.press("c")
        assert "before: rotate 0" in page["slice-view"].text and blur(page.slice()) < 1.1 * blurs[2]


def test_a_bad_value_is_shown_beside_its_control_and_buttons_work(page, scan):
    with viewing(scan, "--center", 50) as viewer:
        page.open(viewer)
        page.type("cutoff", "lots")
        assert "lots" in page["setting-cutoff-error"].text
        page.type("cutoff", "1")
        assert page["setting-cutoff-error"].text == "" and not page.browser.find_elements("class name", "stale")
        page["find-axis"].click()
        assert float(wait_for(lambda: page.value("setting-center"))) == pytest.approx(63.5, abs=0.1)
        page.settle()
        side = page["slice-picture"].size["height"]
        pointer = webdriver.ActionChains(page.browser)
        pointer.move_to_element_with_offset(page["slice-picture"], side * 18 // 128, side * 10 // 128).perform()
        value, units = page["slice-view"].text.split()[-2:]
        assert float(value) == pytest.approx(MU, rel=0.02) and units == "1/pixel"
        page["run"].click()
        page.browser.get("about:blank")
        wait_for(lambda: viewer.ask("state")["run"]["status"] == "done")
    assert read_volume("scan_rec.h5").shape == (16, 128, 128)


def test_text_from_files_stays_text(page):
    scan = write_scan(f"{HTML}'.h5")
    recon(scan, *CENTER, "-o", "v.zarr")
    record = json.loads(Path("v.zarr/.zattrs").read_text())
    record["hst"]["units"] = HTML
    Path("v.zarr/.zattrs").write_text(json.dumps(record))
    with h5py.File(scan, "r+") as file:
        file["measurement/instrument/objective/resolution"] = 2.0
        file["measurement/instrument/objective/resolution"].attrs["units"] = HTML

    with viewing(scan, *CENTER) as viewer:
        page.open(viewer)
        assert page["name"].text == scan and HTML in page["messages"].text
        assert shlex.split(wait_for(lambda: page.value("volume-command")))[1] == scan
        assert not page.browser.find_elements("tag name", "img")
    with viewing("v.zarr") as viewer:
        page.open(viewer)
        webdriver.ActionChains(page.browser).move_to_element(page["slice-picture"]).perform()
        assert page["slice-view"].text.endswith(HTML) and not page["settings"].is_displayed()
        assert not page.browser.find_elements("tag name", "img")
