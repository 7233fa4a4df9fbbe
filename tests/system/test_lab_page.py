"""The lab's page in headless Chromium, and its routes, on a real `formwatch lab`."""

import base64
import io
import re
import signal

import cv2
import numpy as np
import openpyxl
import pytest
import tifffile
from playwright.sync_api import expect

from benchmarks.harness import TOKEN, Service, wait_for
from formwatch.dirt.model import decode_dirt_model
from formwatch_drivers.images import encode_image
from tests.system import browser as browsing
from tests.system.browser import press

browser, page = browsing.browser, browsing.page

DPI, WIDTH, HEIGHT = 600, 1500, 1100
AREA_M2 = WIDTH * HEIGHT * (0.0254 / DPI) ** 2
MARKUP = "=1+1 <img src=x>"
SPECKS = [(x, y) for y in (200, 550, 900) for x in (200, 550, 900, 1250)]
DROP = """([name, content]) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([Uint8Array.from(atob(content), c => c.charCodeAt(0))], name));
    document.body.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true}));
}"""
MIDDLE_IS_DARK = """() => {
    const canvas = document.getElementById("viewer");
    const {data} = canvas.getContext("2d").getImageData(canvas.width / 2, canvas.height / 2, 1, 1);
    return data[3] === 255 && data[0] < 100;
}"""


class Lab(Service):
    command = "lab"

    def new_batch(self, **form):
        return self.ask("POST", "lab/batches", {"lot": "L1", "operator": "A"} | form)["id"]

    def add(self, batch, content, name="scan.png", **options):
        query = {"name": name} | options
        return self.call("POST", f"lab/batches/{batch}/files", content=content, params=query)

    def finished(self, batch):
        def measured():
            result = self.get(f"lab/batches/{batch}")
            return all(r["state"] not in ("waiting", "counting") for r in result["rows"]) and result

        return wait_for(measured, 120)


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with Lab(tmp_path_factory.mktemp("lab"), 'tokens.plc = "dcs"\nscans.max_mb = 20') as lab:
        yield lab


def texture(seed, blur_px):
    noise = np.random.default_rng(seed).normal(size=(HEIGHT, WIDTH))
    noise = cv2.GaussianBlur(noise, (0, 0), blur_px)
    return noise / noise.std()


def sheet(seed=0, shape="round", roughness=1.0):
    """Twelve specks of about 0.5 mm², at known places."""
    rng, pixels = np.random.default_rng(seed), 215 + roughness * texture(seed, 3)
    for centre in SPECKS:
        axes = (10, 9) if shape == "round" else (30, 3)
        axes = tuple(round(each * rng.uniform(0.9, 1.15)) for each in axes)
        cv2.ellipse(pixels, centre, axes, rng.uniform(0, 180), 0, 360, rng.uniform(30, 60), -1)
    return cv2.GaussianBlur(pixels, (0, 0), 0.7).clip(0, 255).astype(np.uint8)


def png(pixels, dpi=DPI):
    return encode_image(pixels, ".png", dpi)


def stack_of(count):
    file, pages = io.BytesIO(), np.stack([sheet()] * count)
    tifffile.imwrite(file, pages, photometric="minisblack", resolution=(DPI, DPI))
    return file.getvalue()


def choose_files(page, **files):
    listed = [{"name": f"{n}.png", "mimeType": "image/png", "buffer": c} for n, c in files.items()]
    page.locator("#files").set_input_files(listed)


def fill_in(page, accept, **fields):
    dialog = page.get_by_role("dialog")
    for name, value in fields.items():
        dialog.locator(f"[name={name}]").fill(value)
    press(dialog, accept)
    expect(dialog).to_have_count(0)


def on_screen(page, x, y):
    """Where a pixel of the scan is, when all of the scan is shown."""
    page.locator("#viewer").scroll_into_view_if_needed()
    box = page.locator("#viewer").bounding_box()
    zoom = 0.96 * min(box["width"] / WIDTH, box["height"] / HEIGHT)
    return (
        box["x"] + box["width"] / 2 + (x - WIDTH / 2) * zoom,
        box["y"] + box["height"] / 2 + (y - HEIGHT / 2) * zoom,
    )


def leave_out(page, corner, opposite):
    press(page, "Leave out a region")
    page.mouse.move(*on_screen(page, *corner))
    page.mouse.down()
    page.mouse.move(*on_screen(page, *opposite), steps=3)
    page.mouse.up()


def open_link(page, name):
    with page.expect_popup() as popup:
        page.get_by_role("link", name=name).click()
    return popup.value


def test_from_dropped_scans_to_a_certificate(page):
    page.goto(f"/#token={TOKEN}")
    expect(page.locator("#user")).to_contain_text("admin")
    expect(page.locator("#drop")).to_contain_text("Drop scans here")
    page.evaluate(DROP, ["first.png", base64.b64encode(png(sheet())).decode()])
    press(page, "Next")
    fill_in(page, "Create", lot=MARKUP, operator="Shift B", max_count_per_m2="3800,5")
    count, verdict = page.locator("#count"), page.locator("#verdict")
    expect(count).to_have_text("12 particles (12 found)")
    expect(verdict).to_have_text("Fail")  # 12 / AREA_M2 is 4,058.

    page.mouse.click(*on_screen(page, *SPECKS[5]))
    press(page, "Strike out")
    expect(count).to_have_text("11 particles (12 found)")
    expect(verdict).to_have_text("Pass")
    leave_out(page, (50, 50), (700, 400))
    expect(count).to_have_text("9 particles (12 found)")
    press(page.locator("#tools"), "Undo")
    expect(count).to_have_text("11 particles (12 found)")
    page.locator("#particles tbody tr").first.click()
    wait_for(lambda: page.evaluate(MIDDLE_IS_DARK))

    choose_files(page, bare=png(sheet(1), None), letter=b"Dear customer")
    expect(page.locator("#summary")).to_contain_text("Not measured: bare.png")
    expect(page.locator("#summary")).to_contain_text("Not measured: letter.png")
    expect(verdict).to_have_text("No verdict")
    press(page.locator("#scans tr", has_text="bare.png"), "Retry…")
    fill_in(page, "Measure", dpi="600", gamma="srgb")
    expect(count).to_have_text("23 particles (24 found)")
    press(page.locator("#scans tr", has_text="letter.png"), "Remove…")
    fill_in(page, "Remove")
    expect(page.locator("#summary .problem")).to_have_count(0)

    certificate = open_link(page, "Certificate")
    expect(certificate.locator("#verdict")).to_have_text("Fail")
    for text in MARKUP, "Shift B", "3800.5", "struck out particle", "letter.png", "No conformance":
        expect(certificate.locator("body")).to_contain_text(text)
    expect(certificate.locator("#verdict")).to_have_css("border-top-width", "2px")
    with page.expect_download() as download:
        page.get_by_role("link", name="Excel").click()
    book = openpyxl.load_workbook(io.BytesIO(download.value.path().read_bytes()))
    lot = next(value for name, value in book["Certificate"].rows if name.value == "Lot")
    assert (lot.value, lot.data_type) == (MARKUP, "s")
    _, value, _, low, high, limit, _, original = list(book["Results"].values)[1]
    # Garwood's limits for a count of 23 are 14.58 and 34.51.
    expected = np.array([23, 14.58, 34.51, 24]) / (2 * AREA_M2)
    assert [value, low, high, original] == pytest.approx(expected, rel=0.01)
    assert limit == 3800.5
    assert book["Particles"].max_row == 25


def test_corrections_train_a_model_that_names_new_particles(page, service):
    batch = service.new_batch()
    for seed, shape in enumerate(["round", "long", "long"]):
        service.add(batch, png(sheet(seed, shape)), f"{shape}{seed}.png")
    service.finished(batch)
    page.goto(f"/lab#batch={batch}&token={TOKEN}")
    for name, scan in ("bark", "round0"), ("shive", "long1"):
        page.get_by_role("link", name=scan).click()
        expect(page.locator("#tools")).to_contain_text(scan)
        press(page, "One type for 12…")
        fill_in(page, "Save", type=name)
        expect(page.locator("#summary")).to_contain_text(f"{name}: 12")
    press(page, "Train a model…")
    press(page, "Train")
    press(page, "Use")
    expect(page.locator("#models")).to_contain_text("(in use)")
    third = service.get(f"lab/pages/{service.finished(batch)['rows'][2]['page']}")
    assert [each["type"] for each in third["particles"]].count("shive") >= 11
    model = decode_dirt_model(service.call("GET", "lab/dirt-models/1").content, "the model")
    assert model.types == ("bark", "shive")

    coarse = service.new_batch(model=1, dpi=300)
    service.add(coarse, png(sheet()))
    (row,) = service.finished(coarse)["rows"]
    assert row["count"] == 12
    assert "trained at 600 dpi" in row["warning"]

    change = service.finished(batch)["changes"][0]
    service.ask("DELETE", f"lab/edits/{change['id']}")
    service.ask("DELETE", f"lab/batches/{batch}")
    assert service.get("lab/dirt-models")["examples"] == [
        {"dpi": 600, "type": "shive", "count": 12}
    ]


def test_formation_samples_are_ranked_and_a_label_is_left_out(page, service, tmp_path):
    for seed, (sample, spread) in enumerate([("cloudy", 8), ("even", 4), ("even", 4)]):
        pixels = (170 + spread * texture(seed, 3)).astype(np.uint8)
        if seed == 1:
            cv2.putText(pixels, "No. 17", (500, 600), 0, 4, 60, 12)
        (tmp_path / sample).mkdir(exist_ok=True)
        (tmp_path / sample / f"{seed}.png").write_bytes(png(pixels, 150))
    batch = service.new_batch(kind="formation", max_formation_index=50)
    page.goto(f"/lab#batch={batch}&token={TOKEN}")
    expect(page.locator("#drop")).to_contain_text("a folder for each sample")
    page.locator("#folder").set_input_files(tmp_path)
    expect(page.locator("#scans a")).to_have_count(3)
    expect(page.locator("#verdict")).to_have_text("No verdict")
    expect(page.locator("#summary")).to_contain_text("even/1.png: a label")
    _, labelled, clean = (row["formation_index"] for row in service.finished(batch)["rows"])
    assert labelled > 1.2 * clean
    page.get_by_role("link", name="even/1.png").click()
    expect(page.locator("#tools")).to_contain_text("even/1.png")
    leave_out(page, (450, 450), (1000, 650))
    expect(page.locator("#changes")).to_contain_text("left out")
    result = service.finished(batch)
    assert result["verdict"] == "pass"
    assert result["rows"][1]["formation_index"] == pytest.approx(clean, rel=0.03)
    assert [(s["sample"], s["sheets"]) for s in result["samples"]] == [("even", 2), ("cloudy", 1)]
    assert result["checks"][0]["original"] == pytest.approx((labelled + clean) / 2)
    press(page, "Strike out")
    expect(page.locator("#scans tr.struck")).to_have_count(1)
    report = open_link(page, "Ranking report")
    expect(report.locator("body")).to_contain_text("1.png: struck out")
    assert report.locator("img").first.evaluate("image => image.decode().then(() => true)")
    expect(open_link(page, "Certificate").locator("body")).to_contain_text("index of cloudy")


@pytest.mark.parametrize(
    ("form", "roughness", "warning"),
    [
        ({}, 9, "contrast limit rose"),
        ({"dpi": 150}, 1, "resolution is too low"),
        ({"dpi": 240, "basis": "eba"}, 1, "not resolved"),
    ],
)
def test_hidden_specks_rule_out_a_pass(service, form, roughness, warning):
    batch = service.new_batch(max_ppm=1e6, **form)
    service.add(batch, png(sheet(roughness=roughness)))
    result = service.finished(batch)
    assert result["verdict"] == result["checks"][1]["result"] == "no verdict"
    assert warning in service.call("GET", f"lab/batches/{batch}/certificate.html").text


def test_a_scan_with_no_tags_passes_only_once_its_gamma_is_given(service):
    batch = service.new_batch(max_ppm=1e6, dpi=DPI)
    file = service.add(batch, png(sheet(), None)).json()["id"]
    result = service.finished(batch)
    assert (result["verdict"], "No gamma" in result["warnings"][0]) == ("no verdict", True)
    service.ask("PUT", f"lab/files/{file}", {"gamma": 1})
    assert service.finished(batch)["verdict"] == "pass"


def test_letter_case_makes_no_new_type_and_the_types_add_up(service):
    batch = service.new_batch()
    service.add(batch, png(sheet()))
    (row,) = service.finished(batch)["rows"]
    for number, name in enumerate(("Sand", "sand"), 1):
        edit = {"action": "retype", "numbers": [number], "type": name}
        service.ask("POST", f"lab/pages/{row['page']}/edits", edit)
    (only,) = service.finished(batch)["total"]["types"]
    assert (only["type"], only["count"]) == ("Sand", 2)
    certificate = service.call("GET", f"lab/batches/{batch}/certificate.html").text
    assert re.search(r"\(no type\)</td>\s*<td[^>]*>10<", certificate)


def test_wrong_requests_are_refused_with_the_cause(service):
    batch = service.new_batch(max_ppm=5)
    assert service.finished(batch)["verdict"] == "no verdict"
    service.add(batch, png(sheet()))
    edits = f"lab/pages/{service.finished(batch)['rows'][0]['page']}/edits"
    plc = {"Authorization": f"Bearer {(service.data_dir / 'token-plc').read_text().strip()}"}
    strike = {"action": "strike", "numbers": [13]}
    wrong_method = {"lot": "L", "operator": "A", "min_contrast": 10}
    for response, status, cause in [
        (service.call("POST", edits, strike), 422, "no particle 13"),
        (service.call("POST", edits, {"action": "retype", "numbers": [1]}), 422, "type"),
        (service.call("POST", edits, strike, headers=plc), 403, "role"),
        (service.call("POST", edits, strike, headers={"Authorization": ""}), 401, "TOKEN"),
        (service.call("POST", "lab/batches", wrong_method), 422, "contrast"),
        (service.call("POST", "lab/dirt-models", {"dpi": 50}), 422, "10 examples"),
        (service.add(999, b"x"), 404, "no batch 999"),
        (service.add(batch, bytes(21_000_000)), 413, "20 MB"),
    ]:
        assert (response.status_code, cause in response.text) == (status, True), response.text
    assert service.finished(batch)["changes"] == []


def test_a_batch_outlives_a_kill_while_a_stack_is_counted(service):
    batch = service.new_batch()
    service.add(batch, png(sheet()))
    scan = service.finished(batch)["rows"][0]["page"]
    service.ask("POST", f"lab/pages/{scan}/edits", {"action": "strike", "numbers": [1]})
    before = service.get(f"lab/batches/{batch}/revision")
    service.add(batch, stack_of(6), "stack.tif")
    wait_for(lambda: service.get(f"lab/batches/{batch}/revision") > before + 1, every_s=0)
    service.stop(signal.SIGKILL)
    service.start()
    result = service.finished(batch)
    assert [row["count"] for row in result["rows"]] == [11] + [12] * 6
    assert result["rows"][-1]["name"] == "stack.tif page 6"
    assert [(each["user"], each["operator"]) for each in result["changes"]] == [("admin", "A")]


def test_the_service_has_the_lab_too_and_keeps_to_its_quota(tmp_path):
    class WithCamera(Lab):
        command = "serve"

    config = 'storage.lab_gb = 0.003\ncameras.wire = { driver = "simulated", fps = 2 }'
    with WithCamera(tmp_path, config) as service:
        assert "formwatch lab" in service.http.get("/lab").text
        batch = service.new_batch()
        service.add(batch, png(sheet()))
        assert service.finished(batch)["total"]["count"] == 12
        refusal = service.add(batch, bytes(2_900_000))
        assert (refusal.status_code, "lab_gb" in refusal.text) == (507, True)
        service.ask("DELETE", f"lab/batches/{batch}")
        assert list((service.data_dir / "lab" / "files").iterdir()) == []
        assert service.add(service.new_batch(), bytes(2_700_000)).status_code == 202
        query = {"dpi": DPI, "gamma": 2.2, "bit_depth": 8}
        posted = service.ask("POST", "dirt/count", content=stack_of(2), params=query)
        assert (posted["count"], [each["gamma"] for each in posted["pages"]]) == (24, [2.2, 2.2])
        assert service.stop() == 0
        assert "Traceback" not in service.log
