"""A headbox trial and the laboratory's results, entered on the page, over made-up history."""

import time
from contextlib import closing
from datetime import UTC, datetime

import numpy as np
import pytest
from playwright.sync_api import expect
from scipy.stats import linregress

from benchmarks.harness import TOKEN, Service
from formwatch.storage.history import History
from formwatch.storage.process import add_process_second
from formwatch.storage.readings import Second, add_seconds
from formwatch.storage.reel_sums import add_to_reels
from formwatch.storage.reels import ReelRun, close_reel
from formwatch.storage.trial_runs import start_run, stop_run
from tests.system.browser import browser, page, press, visit  # noqa: F401

CONFIG = (
    '[cameras.wire]\ndriver = "simulated"\nwidth = 384\nheight = 288\nfps = 10\n[process.ratio]\n'
)
RATIOS = 0.97, 0.985, 1.0, 1.015, 1.03
INDICES = [3.6 + 1500 * (ratio - 1.002) ** 2 for ratio in RATIOS]


def fill(db):
    """Store five settings, each on a reel of its own. Each begins with 20 s of bad paper."""
    rng, start_s = np.random.default_rng(0), time.time() // 1 - 4000
    for serial, (ratio, index) in enumerate(zip(RATIOS, INDICES, strict=True), 101):
        db.commit()
        start_run(db, "<b>headbox", f"J/W {ratio:.3f}", ratio, 20, "shift", start_s)
        common = {"status": 0, "speed_m_min": 800, "out_of_limits": False, "grade": "K80"}
        seconds = [
            Second("wire", start_s + n + 0.5, common | {"formation_index": value}, True, serial)
            for n, value in enumerate([9] * 20 + list(rng.normal(index, 0.02, 100)))
        ]
        add_seconds(db, seconds)
        add_to_reels(db, seconds[20:])
        add_process_second(db, start_s + 60, {"ratio": ratio})
        start_s += 120
        stop_run(db, start_s, {})
        end = datetime.fromtimestamp(start_s, UTC)
        close_reel(db, ReelRun(str(serial), "wire", True, end, end, 120, True), serial, "wire")


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    service = Service(tmp_path_factory.mktemp("trials"), CONFIG)
    history = History(service.data_dir / "demonstration" / "history.sqlite", 1e9)
    with closing(history.writer):
        history.run(fill)
    with service:
        service.reading_when(state="normal")
        yield service
    assert "Traceback" not in service.log


def test_the_report_names_the_winner_and_the_best_point(service):
    report = service.get("cameras/wire/trial-report", trial="<b>headbox")
    means = [setting["estimates"]["formation_index"]["mean"] for setting in report["settings"]]
    assert means == pytest.approx(INDICES, abs=0.01)
    assert [setting["process"]["ratio"] for setting in report["settings"]] == list(RATIOS)
    assert report["winner"] == "J/W 1.000"
    assert report["curve"]["low"] < 1.002 < report["curve"]["high"]
    assert service.call("GET", "cameras/wire/trial-report?trial=none").status_code == 404


def test_a_setting_is_run_from_the_page_and_appears_in_the_report(service, page):  # noqa: F811
    page.goto(f"/#token={TOKEN}")
    visit(page, "Trials")
    press(page, "Start a setting…")
    page.get_by_label("Setting", exact=True).fill("J/W 1,010")
    page.get_by_label("Settling time, s").fill("0")
    page.get_by_role("button", name="Start", exact=True).click()
    expect(page.locator("#trials")).to_contain_text("12 s, running", timeout=30_000)
    press(page, "Stop J/W 1,010")
    expect(page.locator("#trials")).not_to_contain_text("running")
    assert service.get("trials/runs")[-1]["value"] == 1.01
    page.goto(page.get_by_role("link", name="Report").get_attribute("href"))
    expect(page.locator("h1")).to_have_text("Trial: <b>headbox")
    expect(page.locator("figcaption")).to_have_text("J/W 1,010: 58 mm wide")
    assert page.evaluate("[...document.images].every((image) => image.naturalWidth > 0)")


def test_lab_values_are_compared_by_grade(service, page):  # noqa: F811
    lab = [0.61, 0.45, 0.37, 0.44, 0.52]
    for reel, value in list(enumerate(lab, 101))[1:]:
        service.ask("POST", "lab-values", {"reel": reel, "value": value})
    assert service.call("POST", "lab-values", {"reel": 999, "value": 1}).status_code == 404
    page.goto(f"/#token={TOKEN}")
    visit(page, "Lab values")
    press(page, "Enter a result…")
    page.get_by_label("Reel", exact=True).fill("101")
    page.get_by_label("Result", exact=True).fill("0.61")
    page.get_by_role("button", name="Enter", exact=True).click()
    expect(page.locator(".scatter i")).to_have_count(5)
    (grade,) = service.get("cameras/wire/lab-comparison")["grades"]
    line = linregress(INDICES, lab)
    assert (grade["slope"], grade["r_squared"]) == pytest.approx(
        (line.slope, line.rvalue**2), rel=0.02
    )
    expect(page.locator("#lab-values")).to_contain_text(f"R² {grade['r_squared']:.2f}")
