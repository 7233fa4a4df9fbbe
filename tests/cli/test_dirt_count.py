import csv
import io
import json
import re

import numpy as np
import pytest
import tifffile

from formwatch.dirt.features import FEATURE_NAMES
from formwatch_drivers.images import write_image
from tests.dirt.drawn_sheets import paper, scan, speck
from tests.dirt.scenes import Scene


@pytest.fixture(scope="module")
def scans(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scans")
    sheet = paper(400)
    write_image(folder / "clean.png", scan(sheet), dpi=600)
    speck(sheet, 100, 200, 0.1, 600)
    speck(sheet, 300, 250, 2, 600)
    write_image(folder / "dirty <b>.tif", scan(sheet), dpi=600)
    return folder


def test_json_has_an_object_per_sheet_with_every_particle(cli, scans):
    done = cli("dirt", "count", scans, "--format", "json")
    clean, dirty = json.loads(done.stdout)
    assert (done.returncode, clean["count"], dirty["count"], dirty["dpi"]) == (0, 0, 2, 600)
    large = dirty["particles"][1]
    assert (large["x"], large["y"], large["area_mm2"]) == pytest.approx((300, 250, 2), rel=0.02)
    assert large["type"] is None and set(FEATURE_NAMES) <= set(large)


def test_csv_has_columns_for_classes_and_can_end_with_the_total(cli, scans):
    options = ["--format=csv", "--total", "--grammage=60", "--class-edges-mm2=0.04,1"]
    clean, dirty, total = csv.DictReader(io.StringIO(cli("dirt", "count", scans, *options).stdout))
    assert (total["file"], total["count_from_0.04"], total["count_from_1"]) == ("total", "1", "1")
    assert float(total["inspected_m2"]) == pytest.approx(2 * float(clean["inspected_m2"]))
    assert float(total["count_per_kg"]) == pytest.approx(float(dirty["count_per_kg"]) / 2)


def test_tables_of_sheets_and_of_particles(cli, scans):
    assert re.search(r"^total +2 .*^1 +5 +1 ", cli("dirt", "count", scans).stdout, re.S | re.M)
    rows = cli("dirt", "count", scans, "--particles", "--exclude", "50,150,100,100").stdout
    assert len(rows.splitlines()) == 2


def test_a_file_without_a_resolution_fails_alone_until_given_one(cli, scans, tmp_path):
    write_image(tmp_path / "plain.png", scan(paper(100)))
    done = cli("dirt", "count", tmp_path, scans, "--format=json")
    assert done.returncode == 1 and "plain.png" in done.stderr and "--dpi" in done.stderr
    assert [each.get("count") for each in json.loads(done.stdout)] == [None, 0, 2]
    assert cli("dirt", "count", tmp_path, "--dpi", 600).returncode == 0
    assert cli("dirt", "count", tmp_path, "--total").returncode == 1


@pytest.mark.parametrize(
    "option",
    [
        "--dpi=0",
        "--dpi=nan",
        "--min-area-mm2=-1",
        "--min-contrast=10",
        "--grammage=0",
        "--class-edges-mm2=1,0.5",
        "--class-edges-mm2=small",
        "--exclude=1,2,3",
        "--exclude=1,2,0,4",
    ],
)
def test_nonsense_is_refused_in_one_line(cli, scans, option):
    done = cli("dirt", "count", scans, option)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)


def test_the_report_stands_alone_and_keeps_names_as_text(cli, scans, tmp_path):
    cli("dirt", "count", scans, "missing.png", "--report", tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert (page.count("<circle"), page.count("<figure")) == (2, 2)
    assert "dirty &lt;b&gt;" in page and "<b>" not in page and "missing.png" in page
    assert all(
        link.startswith(("#", "data:")) for link in re.findall(r'(?:href|src)="(.*?)"', page)
    )


def test_the_report_never_replaces_a_scan(cli, scans):
    before = (scans / "clean.png").read_bytes()
    assert cli("dirt", "count", "--report", *sorted(scans.iterdir())).returncode == 2
    assert (scans / "clean.png").read_bytes() == before


def test_each_page_is_a_row_and_the_table_says_what_was_assumed_or_left_out(cli, tmp_path):
    rough = Scene()
    rough.sheet(shade=0.5, contrast=0.2, texture=rough.flocs(0.06))
    pages = np.stack([rough.pixels(), Scene().sheet().disc(8, 32, 6, 0.01).pixels()])
    tifffile.imwrite(tmp_path / "stack.tif", pages, resolution=(300, 300), resolutionunit="INCH")
    (tmp_path / "notes.pdf").write_bytes(b"%PDF")
    done = cli("dirt", "count", tmp_path, "--report", tmp_path / "report.html")
    head, *rows = (line.split() for line in done.stdout.splitlines()[:3])
    shown = [[row[head.index(name)] for name in ("page", "count", "dpi", "gamma")] for row in rows]
    assert shown == [["1", "0", "300", "sRGB"], ["2", "5", "300", "sRGB"]]
    assert "hole_count" in head and "notes.pdf was not read" in done.stderr
    report = (tmp_path / "report.html").read_text()
    assert all("contrast limit rose" in text for text in (done.stdout, done.stderr, report))
    assert report.count('<polygon class="outline"') == 2 and "stack.tif, page 2" in report
