import csv
import io
import json
import re

import numpy as np
import pytest

import formwatch
from formwatch_drivers.images import write_image
from formwatch_drivers.simulated import Conditions, independent_frames

SIZE = {"width": 384, "height": 384}


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    folder = tmp_path_factory.mktemp("samples")
    for seed, (name, paper) in enumerate({"<b>": "bad", "J%2FW 1": "good", "z": "good"}.items()):
        (folder / name).mkdir()
        for number, frame in enumerate(independent_frames(3, Conditions(paper), seed, **SIZE)):
            write_image(folder / name / f"{number}.png", frame.pixels, dpi=127, gamma=1)
    (folder / "z" / "notes.pdf").write_bytes(b"%PDF")
    return folder


def test_the_report_ranks_the_subfolders_and_names_what_was_not_read(cli, samples, tmp_path):
    done = cli("measure", samples, "--report", tmp_path / "r.html", "--format", "csv")
    rows = list(csv.DictReader(io.StringIO(done.stdout)))
    assert done.returncode == 0
    assert [row["sample"] for row in rows[::3]] == ["<b>", "J/W 1", "z"]
    bands = [float(rows[0][f"band_{mm}_{2 * mm}_mm"]) for mm in (1, 2, 4)]
    assert np.linalg.norm(bands) == pytest.approx(float(rows[0]["formation_index"]))

    page = (tmp_path / "r.html").read_text()
    ranking = re.search(r'id="ranking".*?</table>', page, re.DOTALL)[0]
    cells = re.findall(r'<td class="text">(.*?)</td>', ranking)
    assert set(cells[0:4:2]) == {"J/W 1", "z"}
    assert [cells[1], *cells[3:]] == ["cannot be told apart", "yes", "&lt;b&gt;", ""]
    assert "notes.pdf was not read" in page
    assert "notes.pdf was not read" in done.stderr
    assert set(re.findall(r'src="(.{10})', page)) == {"data:image"}


def test_each_sheet_on_a_bed_is_a_row(cli, tmp_path):
    bed = np.full((460, 900), 2, np.uint8)
    for left, paper in (30, "good"), (480, "bad"):
        (frame,) = independent_frames(1, Conditions(paper), **SIZE)
        bed[40:424, left : left + 384] = frame.pixels
    write_image(tmp_path / "two.png", bed)
    done = cli("measure", tmp_path / "two.png", "--pixel-size-mm", 0.2, "--format", "json")
    left, right = sorted(json.loads(done.stdout), key=lambda row: row["outline"][0][0])
    assert right["formation_index"] > 1.4 * left["formation_index"]
    assert {left["sheet"], right["sheet"]} == {1, 2}


def test_an_image_with_no_trusted_resolution_asks_for_one(cli, tmp_path):
    (frame,) = independent_frames(1, **SIZE)
    write_image(tmp_path / "a.png", frame.pixels, dpi=96)
    done = cli("measure", tmp_path / "a.png", "--report", tmp_path / "r.html")
    assert done.returncode == 1
    assert re.fullmatch(r"formwatch: .*a\.png.*96 dpi is a placeholder.*--dpi.*\n", done.stderr)
    assert cli("measure", tmp_path / "a.png", "--dpi", 127).returncode == 0


@pytest.mark.parametrize(
    "options", [("--dpi=0",), ("--dpi=1", "--pixel-size-mm=1"), ("--gamma=x",), ("--report=a.png",)]
)
def test_a_wrong_option_is_refused(cli, samples, options):
    assert cli("measure", samples, *options).returncode == 2


def test_a_label_is_warned_of_and_can_be_left_out(cli, tmp_path):
    (frame,) = independent_frames(1, width=512, height=512)
    labelled = frame.pixels.copy()
    labelled[100:160, 200:320] //= 2
    write_image(tmp_path / "a.png", labelled, dpi=127, gamma=1)
    clean = formwatch.measure(frame.pixels, dpi=127)
    assert clean.warning is None
    assert "a label" in formwatch.measure(tmp_path / "a.png").warning
    done = cli("measure", tmp_path / "a.png", "--exclude=195,95,130,70", "--format=json")
    (row,) = json.loads(done.stdout)
    assert row["warning"] is None
    assert row["formation_index"] == pytest.approx(clean.formation_index, rel=0.03)


def test_a_scan_with_no_gamma_is_warned_of():
    (frame,) = independent_frames(1, **SIZE)
    pixels = frame.pixels.astype(np.uint16) * 257 + np.eye(384, dtype=np.uint16)
    assert "no gamma" in formwatch.measure(pixels, dpi=200).warning
    assert formwatch.measure(pixels, dpi=200, gamma=1).warning is None
