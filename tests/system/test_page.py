"""The operator's page in headless Chromium, on one real service with two simulated cameras."""

import io
import re
import signal
from datetime import UTC, datetime, timedelta
from typing import get_args

import openpyxl
import pytest
from playwright.sync_api import expect

from benchmarks.harness import TOKEN, Service
from formwatch.alarms.alarm_list import AlarmState
from formwatch.catalog import RULES
from formwatch.core.names import Status
from formwatch_drivers.simulated import CONTROLS
from tests.system import browser as browsing
from tests.system.browser import PHONE, press, tab, until, visit

browser, page = browsing.browser, browsing.page

MARKUP = "<img src=x> 80 g/m²"
CONFIG = f"""
machine = {{ settling_s = 0, link_timeout_s = 3600, elements.roll.diameter_m = 0.003183 }}
tokens.shift = "operator"
grades."{MARKUP}".same_model_as = "default"
process.jet_ratio = {{ max_age_s = 3600 }}
process.vacuum = {{ unit = "kPa" }}
[cameras.wire]
driver = "simulated"
fps = 20
width = 384
height = 288
dirt = {{ max_ppm = 500 }}
[cameras.edge]
driver = "simulated"
fps = 10
width = 1280
height = 192
cd_position_mm = 500
"""
NUMBER = re.compile(r"\d")
GREY_DEVIATION = """canvas => {
    const {data} = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    const grey = data.filter((_, i) => i % 4 === 0);
    const mean = grey.reduce((a, b) => a + b) / grey.length;
    return Math.sqrt(grey.reduce((sum, each) => sum + (each - mean) ** 2, 0) / grey.length);
}"""
RED_COLUMNS = """canvas => {
    const {width, height} = canvas, found = new Set();
    const {data} = canvas.getContext("2d").getImageData(0, 0, width, height);
    for (let i = 0; i < data.length; i += 4) {
        if (data[i] > 2 * data[i + 1] + 50) found.add(i / 4 % width);
    }
    return [...found];
}"""

FITS = "it => it.scrollWidth <= it.clientWidth"
SIZE = "[document.documentElement.scrollWidth, document.documentElement.scrollHeight]"


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with Service(tmp_path_factory.mktemp("page"), CONFIG) as service:
        service.ask("PUT", "machine", {"process": {"jet_ratio": 1.012}})
        yield service


def an_alarm(id, kind, state="unacknowledged", **changes):
    alarm = {"id": id, "kind": kind, "state": state, "camera": "wire", "message": f"about {kind}"}
    alarm |= {"priority": RULES[kind].priority, "active": True, "since": "2030-01-01T00:00:00Z"}
    return alarm | {"shelved_until": "2030-01-01T01:00:00Z", "shelved_by": "shift"} | changes


def expect_state(page, name):
    expect(page.locator("#state h2")).to_have_text(name)


def expect_nothing_live(page, trends=".chart"):
    for value in page.locator(f"#figures .value, {trends} .value, #bands").all():
        expect(value).not_to_contain_text(NUMBER)
    expect(page.locator("#live canvas")).to_be_hidden()


def test_a_newcomer_raises_an_alarm_and_handles_it(page, service):
    page.goto(f"/#token={TOKEN}")
    expect_state(page, "Normal")
    expect(page.locator("#state")).to_contain_text("Simulated camera")
    expect(page.locator("#user")).to_contain_text("admin")
    assert TOKEN not in page.url
    expect(page.locator("#figures .value")).to_have_text([NUMBER] * 4)
    expect(page.locator("#dirt")).to_contain_text("0.4–1")
    expect(page.locator(".leading")).to_contain_text(re.compile(r"reference \d"))
    expect(page.locator("[data-trend=dirt_ppm]")).to_contain_text("limit 500")

    press(page, "Poor")
    expect_state(page, "Formation alarm")
    expect(page.locator("#state")).to_contain_text(re.compile(r"Flocs .* up \d+%"))
    expect(page.locator("#bands .blamed").first).to_contain_text(re.compile(r"\+\d\d%"))
    assert not service.get("cameras/wire/bands")[1]["blamed"]  # Poor paper has larger flocs.
    row, dialog = page.locator("#alarms li", has_text="Formation"), page.get_by_role("dialog").last
    expect(page.locator("[data-trend=t2]")).to_have_count(0)
    press(page, "T², Q")
    expect(page.locator("[data-trend=t2]")).to_contain_text(re.compile(r"limit \d"))
    expect(row).to_contain_text(RULES["formation"].advice)
    press(row, "Picture")
    expect(dialog).to_contain_text("What moved with it")
    expect(dialog.locator("canvas:visible")).to_have_count(2)
    raised, reference = (each.evaluate(GREY_DEVIATION) for each in dialog.locator("canvas").all())
    assert raised > 1.1 * reference > 25  # The camera's own is some 8 grey levels.
    press(dialog, "Close")

    press(row, "Acknowledge")
    expect(row).to_contain_text("Acknowledged by admin")
    press(row, "Shelve…")
    dialog.get_by_label("For").select_option("15 minutes")
    dialog.get_by_label("Why").fill(MARKUP)
    press(dialog, "Shelve")
    expect(row).to_contain_text(f"{MARKUP}. The cause is still there.")
    press(row, "Unshelve")
    expect(row).to_contain_text("Unacknowledged")

    visit(page, "References")
    press(page, "Learn…")
    expect(dialog).to_contain_text(f"reference of grade default, which also judges {MARKUP}")
    press(dialog, "Learn")
    expect(dialog).to_contain_text("The formation alarm is active")
    assert service.get("cameras/wire/learn") is None
    press(dialog, "Learn all the same")
    expect(page.locator("#models progress")).to_be_visible()
    service.simulate(formation="good")
    press(page.locator("#models"), "Cancel")
    expect(page.locator("#models")).to_contain_text("nothing has changed")

    visit(page, "Journal")
    expect(page.locator("#journal")).to_contain_text(f"for 900 s: {MARKUP}")
    expect(row).to_contain_text("Returned to normal")
    press(row, "Acknowledge")
    expect(row).to_have_count(0)


def test_rolling_back_asks_for_a_token_of_the_right_role(page, service):
    first = service.get("cameras/edge/detail")["model"]
    model = service.get(f"cameras/edge/models/{first['id']}")
    for path, body in ("models", model), ("models/rollback", None), ("models", model):
        service.ask("POST", f"cameras/edge/{path}", body)
    page.goto("/#camera=edge&view=references")
    dialog = page.get_by_role("dialog")
    expect(page.locator("#grades tr", has_text="uses that of default")).to_contain_text("13")
    press(page, "Roll back…")
    expect(dialog).to_contain_text("Roll back to version 1")
    press(dialog, "Put in force")
    dialog = page.get_by_role("dialog", name="Sign in")
    expect(dialog).to_contain_text("data folder")
    operator = (service.data_dir / "token-shift").read_text()
    for token, refusal in ("wröng", "not known"), (operator, "engineer; shift is operator"):
        dialog.get_by_label("Token").fill(token)
        press(dialog, "Sign in")
        expect(dialog).to_contain_text(refusal)
    assert service.get("cameras/edge")["model_version"] == 3
    dialog.get_by_label("Token").fill(TOKEN)
    press(dialog, "Sign in")
    expect(page.locator("#models tr", has_text="In force")).to_contain_text("simulator")
    assert service.get("cameras/edge")["model_version"] == 1

    page.reload()
    press(page, "admin · engineer")
    press(page.get_by_role("dialog"), "Sign out")
    expect(page.locator("#user")).to_have_text("Sign in")
    assert page.evaluate("localStorage.length") == 0


def test_reels_and_marks_keep_their_text_and_the_services_time(page, service):
    page.add_init_script("Date.now = () => 1e12")
    service.ask("PUT", "machine", {"grade": MARKUP, "reel": f"reel {MARKUP}"})
    page.goto(f"/#token={TOKEN}")
    expect(page.locator("#machine")).to_contain_text(f"Grade{MARKUP}")
    press(page, "Mark good…")
    page.get_by_label("Note").fill(MARKUP)
    start = page.get_by_label("From").input_value()
    page.get_by_label("From").fill("2001-01-01T00:00")
    press(page, "Mark good")
    expect(page.get_by_role("alert")).to_contain_text("longer than the limit")
    page.get_by_label("From").fill(start.removesuffix(":00"))
    press(page, "Mark good")
    (mark,) = until(page, lambda: service.get("cameras/wire/marks"))
    start, end = (datetime.fromisoformat(mark[edge]) for edge in ("start", "end"))
    assert end - start == timedelta(minutes=1)
    assert abs(datetime.now(UTC) - end) < timedelta(minutes=10)
    service.ask("POST", "cameras/wire/marks", {edge: mark[edge] for edge in ("start", "end")})
    visit(page, "References")
    expect(page.locator("#marks")).to_contain_text(MARKUP)
    remove = page.get_by_role("button", name="Remove")
    expect(remove).to_have_count(2)
    remove.first.click()
    expect(remove).to_have_count(1)
    remove.dispatch_event("click", {"detail": 2})  # The second half of a double click.

    service.ask("PUT", "machine", {"reel": 2})
    (report,) = until(page, lambda: service.get("reels", camera="wire", reel=f"reel {MARKUP}"))
    visit(page, "Reels")
    row = page.locator("#reels tr", has_text=f"reel {MARKUP}")
    expect(row).to_contain_text(f"{report['measured_share'] + 1e-9:.0%}")
    assert page.locator("img").count() == 0
    with page.expect_download() as download:
        page.locator("#reels").get_by_role("link", name="Excel").click()
    sheet = openpyxl.load_workbook(io.BytesIO(download.value.path().read_bytes())).active
    assert any({MARKUP, f"reel {MARKUP}"} <= set(cells) for cells in sheet.values)
    with page.expect_response(re.compile(r"wire/history\?.*exact=true")) as trend:
        press(row, "Trend")
    assert {point["reel"] for point in trend.value.json()} == {f"reel {MARKUP}"}
    expect(page.locator("#key")).to_contain_text("Past")
    expect(page.locator("#shown")).to_contain_text(f"reel reel {MARKUP}, grade {MARKUP}")
    assert len(service.get("cameras/wire/marks")) == 1


def test_a_months_trend_shows_a_short_alarm_and_zooms_in_on_it(page):
    now, step = datetime.now(UTC), timedelta(hours=2)
    points = [
        {"time": (now - (360 - i) * step).isoformat(), "step_s": 7200, "reel": str(i)}
        | {"out_of_limits": i == 180, "t2": 1.0, "t2_max": 444.0 if i == 180 else 2.0}
        for i in range(360)
    ]
    page.route("**/history?*", lambda route: route.fulfill(json=points))
    page.goto("/#camera=edge&trends=t2&span_s=2592000")
    chart = page.locator("[data-trend=t2]")
    columns = until(page, lambda: chart.locator("canvas").evaluate(RED_COLUMNS))
    area = chart.locator(".u-over").bounding_box()
    x, y = area["x"] + area["width"] / 2, area["y"] + 20
    left = chart.locator("canvas").bounding_box()["x"]
    assert [left + column for column in columns] == pytest.approx([x] * len(columns), abs=6)

    page.mouse.move(x - area["width"] / 30, y)
    expect(chart.locator(".value")).to_have_text("1.00")
    expect(page.locator("#shown")).to_contain_text(re.compile("At .*: reel 16[78]"))
    page.mouse.down()
    page.mouse.move(x + area["width"] / 30, y, steps=3)
    page.mouse.up()
    expect(page).to_have_url(re.compile(r"span_s=1[678]\d{4}\b"))  # Two days.
    expect(page.locator("#key")).to_contain_text("Past")


def test_a_lost_camera_shows_no_old_number(page, service):
    page.goto("/#camera=edge")
    expect(page.locator("#live canvas")).to_be_visible()
    service.simulate("edge", fault="disconnect")
    try:
        expect_state(page, "Camera down")
        expect_nothing_live(page, ".chart:not([data-trend^=process])")  # The DCS still writes.
        page.locator(".tile", has_text="wire").click()
        expect(page.locator("#live canvas")).to_be_visible()
        expect(page.locator(".tile", has_text="edge")).to_contain_text("Camera down")
    finally:
        service.simulate("edge", fault="none")


def test_a_service_that_hangs_or_refuses_is_announced(page, service):
    page.goto("/")
    expect(page.locator("#live canvas")).to_be_visible()
    service.process.send_signal(signal.SIGSTOP)
    try:
        expect_state(page, "No connection")
        expect_nothing_live(page)
        expect(page.locator("#alarms")).to_contain_text("not live")
    finally:
        service.process.send_signal(signal.SIGCONT)
    expect(page.locator("#live canvas")).to_be_visible()
    page.context.set_offline(True)
    expect_state(page, "No connection")
    expect_nothing_live(page)


def test_answers_with_a_still_heartbeat_are_not_believed(page, service):
    readings = service.get("cameras")
    page.route("**/cameras", lambda route: route.fulfill(json=readings))
    page.goto("/")
    expect_state(page, "Not measuring")
    expect_nothing_live(page)


def test_a_hidden_tab_asks_for_no_pictures(page):
    page.goto("/")
    expect(page.locator("#live canvas")).to_be_visible()
    # A headless tab is never hidden of itself.
    hide = """hidden => {
        Object.defineProperty(document, "hidden", {value: hidden, configurable: true});
        document.dispatchEvent(new Event("visibilitychange"));
    }"""
    asked = []
    with page.expect_request("**/detail"):
        page.evaluate(hide, True)
    page.on("request", lambda request: asked.append(request.url.rpartition("/")[2]))
    until(page, lambda: asked.count("detail") >= 3)
    assert "picture" not in asked
    expect(page.locator("#live canvas")).to_be_hidden()
    page.evaluate(hide, False)
    expect(page.locator("#live canvas")).to_be_visible()


def test_sixteen_cameras_in_every_state_fit_a_wall_screen(page, service):
    states = [status.name.lower() for status in Status]

    def sixteen(route):
        wire, edge = service.get("cameras")
        others = [edge | {"camera": f"c{i}", "state": state} for i, state in enumerate(states)]
        route.fulfill(json=[wire, edge, edge | {"camera": "long" * 10}, *others])

    kinds = zip(list(RULES)[:9], get_args(AlarmState)[:-1] * 2, strict=False)
    alarms = [an_alarm(i, kind, state) for i, (kind, state) in enumerate(kinds)]
    page.route("**/cameras", sixteen)
    page.route("**/alarms", lambda route: route.fulfill(json=alarms))
    page.goto("/")
    expect(page.locator(".tile")).to_have_count(16)
    expect(page.locator("#alarms li")).to_have_count(len(alarms))
    expect(page.locator("#simulator")).to_be_visible()  # It takes room from the list.
    expect(page.locator("#alarms li").nth(6)).to_be_in_viewport(ratio=0.99)
    assert page.evaluate(SIZE) == [1920, 1080]


def test_a_dark_phone_shows_every_word_and_button(browser, service):
    alarms = [an_alarm(1, "periodic", camera="edge", message="x" * 200), an_alarm(2, "dirt")]
    with tab(browser, service.url, viewport=PHONE, has_touch=True, color_scheme="dark") as page:
        page.route("**/alarms", lambda route: route.fulfill(json=alarms))
        page.goto("/")
        expect(page.locator("#alarms li")).to_have_count(2)
        assert page.locator(".why").evaluate("it => parseFloat(getComputedStyle(it).fontSize)") > 14
        for each in page.locator("#alarms button, .figure .value, .why").all():
            box = each.bounding_box()
            assert 0 <= box["x"] <= PHONE["width"] - box["width"]
            assert each.evaluate(FITS)
        ground = page.locator("html").evaluate("it => getComputedStyle(it).backgroundColor")
        assert max(map(int, re.findall(r"\d+", ground))) < 40
        for link in page.locator("#views a[href^='#']").all():
            link.click()
            expect(link).to_have_attribute("aria-current", "page")
            assert page.evaluate(SIZE)[0] == PHONE["width"], link.inner_text()
        for view in "Journal", "Process", "Web":
            visit(page, view)
            expect(page.locator(f"#{view.lower()} td").first).to_be_visible()
            assert page.locator(f"#{view.lower()} .scroll").evaluate(FITS), view


def test_the_banner_and_the_tiles_follow_the_worst_standing_alarm(page, service):
    def wire_down(route):
        wire, edge = service.get("cameras")
        route.fulfill(json=[wire | {"state": "camera_down"}, edge])

    alarms = [
        an_alarm(1, "camera"),
        an_alarm(2, "formation", "acknowledged"),
        an_alarm(3, "dirt", "shelved", camera="edge", priority="low"),
        an_alarm(4, "hole", "shelved", camera="edge", active=False, shelved_note="felt"),
    ]
    page.route("**/cameras", wire_down)
    page.route("**/alarms", lambda route: route.fulfill(json=alarms))
    page.goto("/#camera=edge")
    expect(page.locator(".banner.low h2")).to_have_text("Dirt alarm shelved")
    expect(page.locator(".tile.high")).to_contain_text("wire")
    expect(page.locator("#alarms li", has_text="Hole")).to_contain_text("felt. The cause has gone")


def test_a_crowded_banner_keeps_its_flags_and_the_web_marks_the_alarm(page):
    alarms = [an_alarm(i, kind) for i, kind in enumerate(["hole", "periodic", "streak", "link"])]
    alarms += [an_alarm(8, "window_line"), an_alarm(9, "formation", first_message="less")]
    page.route("**/alarms", lambda route: route.fulfill(json=alarms))
    page.goto("/#view=web")
    expect(page.locator(".flag")).to_have_count(5)
    for each in page.locator(".flag .symbol, .whose .simulated").all():
        expect(each).to_be_in_viewport(ratio=0.99)
    expect(page.locator("#alarms")).to_contain_text("At its worst: about formation")
    expect(page.locator("#web tr:has(.symbol.high) a")).to_have_text("wire")


def test_an_unknown_camera_is_not_replaced_by_another(page):
    page.goto("/#camera=wrie")
    expect_state(page, "Unknown camera")
    expect(page.locator("main")).to_be_hidden()
    page.locator(".tile", has_text="wire").click()
    expect(page.locator("#live canvas")).to_be_visible()


def test_an_operator_is_offered_only_what_the_role_may_do(page, service):
    token = (service.data_dir / "token-shift").read_text().strip()
    page.goto(f"/#view=references&token={token}")
    expect(page.get_by_role("button", name="Learn…")).to_be_disabled()
    expect(page.get_by_role("button", name="Poor")).to_be_enabled()


def test_every_condition_can_be_set_and_a_long_journal_has_pages(page, service):
    for number in range(210):
        service.simulate(speed_m_min=591 + number)
    page.goto(f"/#view=journal&token={TOKEN}")
    expect(page.locator("#journal")).to_contain_text("Rows 1–200; there are more")
    press(page.locator("#journal"), "Older")
    expect(page.locator("#journal")).to_contain_text("started")

    expect(page.locator("#simulator option")).to_have_count(len(CONTROLS["fault"].choices))
    press(page, "More…")
    fields = page.get_by_role("dialog").locator("[name]")
    assert set(fields.evaluate_all("all => all.map(it => it.name)")) == set(CONTROLS)
    page.get_by_label("Width, mm").fill("12")
    press(page, "Apply")
    until(page, lambda: service.get("cameras/wire/simulator")["streak_width_mm"] == 12)


def test_two_clicks_on_a_ruler_give_the_pixel_size_of_a_scaled_picture(page):
    page.goto("/#camera=edge&view=commissioning")
    expect(page.locator("#commissioning")).to_contain_text(re.compile(r"\d\d%Sharpness\d"))
    canvas = page.locator("#commissioning canvas")
    expect(canvas).to_have_js_property("width", 1024)
    width = canvas.bounding_box()["width"]
    for share in 0.25, 0.75:
        canvas.click(position={"x": share * width, "y": 50})
    setting = page.locator("#pixel-size code").inner_text()
    assert float(setting.removeprefix("pixel_size_mm = ")) == pytest.approx(100 / 640, rel=0.005)
    expect(page.locator("#pixel-size")).to_contain_text("not live")


def test_process_variables_are_trended_and_the_history_is_backtested(page, service):
    page.goto("/#view=process")
    row = page.locator("#process tr", has_text="jet_ratio")
    expect(row).to_contain_text(re.compile(r"1.012\d+ (s|min) ago"))
    expect(page.locator("#process tr", has_text="vacuum")).to_contain_text("never")
    press(row, "Trend")
    expect(page.locator(".chart").last).to_contain_text("jet ratio1.012")
    press(page.locator("#trends"), "What moved with it?")
    expect(page.locator(".causes")).to_contain_text("No variable could be compared")
    press(page, "Close")

    visit(page, "Limits")
    expect(page.locator("#limits")).to_contain_text(re.compile(r"level limit \+\d+%"))
    page.get_by_label("hysteresis").fill("5")
    press(page, "Run")
    expect(page.locator("#backtest")).to_contain_text("from 0 to 0.9")
    page.get_by_label("hysteresis").fill("")
    press(page, "Run")
    expect(page.locator("#backtest")).to_contain_text(re.compile(r"\d+ alarms? in \d"))


def test_learning_starts_on_all_cameras(page, service):
    for camera in "wire", "edge":
        service.reading_when(camera, state="normal")
    page.goto(f"/#view=references&token={TOKEN}")
    press(page, "Learn…")
    page.get_by_label("On all 2 cameras").check()
    press(page, "Learn")
    expect(page.locator("#models progress")).to_be_visible()
    for camera in "wire", "edge":
        assert service.ask("DELETE", f"cameras/{camera}/learn")["state"] == "aborted"


def test_streaks_holes_and_barring_reach_their_views_and_the_reel_report(page, service):
    service.ask("PUT", "machine", {"reel": 3, "speed_m_min": 800})
    page.goto(f"/#view=streaks&token={TOKEN}")
    press(page, "Streak")
    expect(page.locator("#streaks tbody")).to_contain_text("Dark, steady")
    expect(page.locator("#streaks canvas:visible")).to_have_count(2)

    service.simulate(streak_percent=0, defect="hole", defect_period_s=1)
    service.simulate(periodic_percent=4, periodic_wavelength_mm=10)
    visit(page, "Defects")
    expect(page.locator("#defects img").first).not_to_have_js_property("naturalWidth", 0)
    expect(page.locator("#defects")).to_contain_text("Map of reel 3")
    visit(page, "Spectrum")
    expect(page.locator("#spectrum tbody")).to_contain_text(re.compile(r"(9.9\d|10.[01]) mm.*roll"))
    expect(page.locator("#spectrum")).to_contain_text(re.compile(r"pitch0.6\d"))
    visit(page, "Web")
    expect(page.locator("#web tr", has_text="edge")).to_contain_text(re.compile(r"500\d\.\d\d"))
    expect(page.locator("#web canvas:visible")).to_have_count(2)

    visit(page, "Reels")
    press(page.locator("#reels tr", has_text="winding"), "Report")
    dialog = page.get_by_role("dialog")
    expect(dialog).to_contain_text(re.compile(r"CD variation, 2σ\d"))
    expect(dialog.locator("table").last).to_contain_text(re.compile(r"wire simulated[1-9]"))
    expect(dialog.get_by_role("img", name="Metre of the reel against CD position")).to_be_visible()
    service.simulate(defect="none", periodic_percent=0)


def test_the_api_is_described_with_no_network(page, service):
    paths = service.http.get("/openapi.json").json()["paths"]
    page.goto("/docs")
    expect(page.locator(".opblock")).to_have_count(sum(map(len, paths.values())))
    page.locator("#operations-learning-learn button").first.click()
    expect(page.locator("#operations-learning-learn")).to_contain_text("Roles: engineer")
    assert (
        "script-src 'self' 'sha256-" in service.http.get("/docs").headers["content-security-policy"]
    )


def test_files_carry_a_policy_and_are_sent_once(service):
    for path in "/", "/page/js/main.js":
        headers = service.http.get(path).headers
        assert "default-src 'none'" in headers["content-security-policy"]
        again = service.http.get(path, headers={"If-None-Match": headers["etag"]})
        assert again.status_code == 304
    assert service.http.get("/page/..%2F__init__.py").status_code == 404
