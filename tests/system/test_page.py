"""The operator's page in headless Chromium, on one real service with two simulated cameras."""

import re
import shutil
import signal
from datetime import UTC, datetime, timedelta
from typing import get_args

import pytest
from playwright.sync_api import expect, sync_playwright

from benchmarks.harness import TOKEN, Service, wait_for
from formwatch.alarms.alarm_list import AlarmState
from formwatch.catalog import RULES
from formwatch.core.names import Status
from formwatch_drivers.simulated.conditions import Fault, FormationClass

MARKUP = "<img src=x> 80 g/m²"
CONFIG = f"""
machine = {{ settling_s = 0, link_timeout_s = 3600 }}
tokens.shift = "operator"
grades."{MARKUP}".same_model_as = "default"
cameras.wire = {{ driver = "simulated", fps = 20, width = 384, height = 288, dirt = {{}} }}
cameras.edge = {{ driver = "simulated", fps = 20, width = 384, height = 288 }}
"""
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
PATIENCE_MS = 60_000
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

expect.set_options(timeout=PATIENCE_MS)


@pytest.fixture(scope="module")
def browser(need):
    path = need(shutil.which("chromium"), "Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with Service(tmp_path_factory.mktemp("page"), CONFIG) as service:
        yield service


@pytest.fixture
def page(browser, service):
    """A tab which must throw nothing, break no policy, and ask no other host."""
    screen = {"width": 1920, "height": 1080}
    with browser.new_context(
        base_url=service.url, viewport=screen, timezone_id="Asia/Kolkata"
    ) as context:
        page, faults = context.new_page(), []
        page.set_default_timeout(PATIENCE_MS)
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("console", lambda line: "Policy" in line.text and faults.append(line.text))
        page.on("request", lambda it: it.url.startswith(service.url) or faults.append(it.url))
        yield page
        page.unroute_all(behavior="ignoreErrors")
    assert not faults


def press(within, name):
    within.get_by_role("button", name=name, exact=True).click()


def visit(page, view):
    page.get_by_role("link", name=view, exact=True).click()


def until(page, condition):
    """Wait while letting Playwright handle its events."""
    return wait_for(lambda: page.wait_for_timeout(50) or condition(), every_s=0)


def expect_state(page, name):
    expect(page.locator("#state h2")).to_have_text(name)


def expect_nothing_live(page):
    for value in page.locator("#figures .value, .readout .value, #bands").all():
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

    press(page, "Poor")
    expect_state(page, "Formation alarm")
    expect(page.locator("#state")).to_contain_text(re.compile(r"Flocs .* up \d+%"))
    expect(page.locator("#bands .blamed").first).to_contain_text(re.compile(r"\+\d\d%"))
    row, dialog = page.locator("#alarms tr", has_text="Formation"), page.get_by_role("dialog")
    press(row, "Picture")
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
    expect(row).to_contain_text("Shelved by admin")
    press(row, "Unshelve")
    expect(row).to_contain_text("Unacknowledged")

    visit(page, "References")
    press(page, "Learn…")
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
    service.ask("POST", "cameras/edge/models", service.get(f"cameras/edge/models/{first['id']}"))
    page.goto("/#camera=edge&view=references")
    dialog = page.get_by_role("dialog")
    press(page, "Roll back…")
    press(dialog, "Put in force")
    expect(dialog).to_contain_text("data folder")
    operator = (service.data_dir / "token-shift").read_text()
    for token, refusal in ("wröng", "not known"), (operator, "engineer; shift is operator"):
        dialog.get_by_label("Token").fill(token)
        press(dialog, "Sign in")
        expect(dialog).to_contain_text(refusal)
    assert service.get("cameras/edge")["model_version"] == 2
    dialog.get_by_label("Token").fill(TOKEN)
    press(dialog, "Sign in")
    expect(page.locator("#models tr", has_text="In force")).to_contain_text("simulator")
    assert service.get("cameras/edge")["model_version"] == 1

    page.reload()
    press(page, "admin · engineer")
    press(dialog, "Sign out")
    expect(page.locator("#user")).to_have_text("Sign in")
    assert page.evaluate("localStorage.length") == 0


def test_reels_and_marks_keep_their_text_and_the_services_time(page, service):
    page.add_init_script("Date.now = () => 1e12")
    service.ask("PUT", "machine", {"grade": MARKUP, "reel": f"reel {MARKUP}"})
    page.goto(f"/#token={TOKEN}")
    expect(page.locator("#machine")).to_contain_text(f"Grade{MARKUP}")
    press(page, "Mark good…")
    page.get_by_label("Note").fill(MARKUP)
    press(page, "Mark good")
    (mark,) = until(page, lambda: service.get("cameras/wire/marks"))
    start, end = (datetime.fromisoformat(mark[edge]) for edge in ("start", "end"))
    assert end - start == timedelta(minutes=1)
    assert abs(datetime.now(UTC) - end) < timedelta(minutes=10)
    visit(page, "References")
    expect(page.locator("#marks")).to_contain_text(MARKUP)
    press(page, "Remove")
    expect(page.locator("#marks")).to_contain_text("None.")

    service.ask("PUT", "machine", {"reel": 2})
    (report,) = until(page, lambda: service.get("reels", camera="wire", reel=f"reel {MARKUP}"))
    visit(page, "Reels")
    row = page.locator("#reels tr", has_text=f"reel {MARKUP}")
    expect(row).to_contain_text(f"{report['measured_share'] + 1e-9:.0%}")
    assert page.locator("img").count() == 0
    press(row, "Trend")
    expect(page.locator("#key")).to_contain_text("Past")


def test_a_months_trend_shows_a_short_alarm_and_zooms_in_on_it(page):
    now, step = datetime.now(UTC), timedelta(hours=2)
    points = [
        {"time": (now - (360 - i) * step).isoformat(), "step_s": 7200, "alarm": i == 180}
        | {"t2": 1.0, "t2_max": 444.0 if i == 180 else 2.0, "t2_limit": 38.0}
        for i in range(360)
    ]
    page.route("**/history?*last_s=2592000*", lambda route: route.fulfill(json=points))
    page.goto("/#camera=edge")
    press(page, "Month")
    chart = page.locator("[data-trend=t2]")
    columns = until(page, lambda: chart.locator("canvas").evaluate(RED_COLUMNS))
    area = chart.locator(".u-over").bounding_box()
    x, y = area["x"] + area["width"] / 2, area["y"] + 20
    left = chart.locator("canvas").bounding_box()["x"]
    assert [left + column for column in columns] == pytest.approx([x] * len(columns), abs=6)

    page.mouse.move(x - area["width"] / 30, y)
    expect(chart.locator(".value")).to_have_text("1.0")
    page.mouse.down()
    page.mouse.move(x + area["width"] / 30, y, steps=3)
    with page.expect_request(re.compile(r"history\?.*last_s=1[678]\d{4}&")):  # Two days.
        page.mouse.up()
    expect(page.locator("#key")).to_contain_text("Past")


def test_a_lost_camera_shows_no_old_number(page, service):
    page.goto("/#camera=edge")
    expect(page.locator("#live canvas")).to_be_visible()
    service.simulate("edge", fault="disconnect")
    try:
        expect_state(page, "Camera down")
        expect_nothing_live(page)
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


def test_sixteen_cameras_in_every_state_fit_a_screen_and_a_tablet(page, service):
    states = [status.name.lower() for status in Status]

    def sixteen(route):
        wire, edge = service.get("cameras")
        others = [edge | {"camera": f"c{i}", "state": state} for i, state in enumerate(states)]
        route.fulfill(json=[wire, edge, edge | {"camera": "long" * 10}, *others])

    alarm = {
        "camera": None,
        "priority": "low",
        "since": "2030-01-01T00:00:00Z",
        "message": "x" * 300,
    }
    kinds = zip(list(RULES)[:9], get_args(AlarmState)[:-1] * 2, strict=False)
    alarms = [alarm | {"id": i, "kind": kind, "state": s} for i, (kind, s) in enumerate(kinds)]
    page.route("**/cameras", sixteen)
    page.route("**/alarms", lambda route: route.fulfill(json=alarms))
    page.goto("/")
    expect(page.locator(".tile")).to_have_count(16)
    expect(page.locator("#alarms tbody tr")).to_have_count(len(alarms))
    size = "[document.documentElement.scrollWidth, document.documentElement.scrollHeight]"
    assert page.evaluate(size) == [1920, 1080]
    page.set_viewport_size({"width": 768, "height": 1024})
    until(page, lambda: page.evaluate(size)[0] == 768)

    offered = page.evaluate("import('./page/js/simulator.js').then(m => [m.FORMATIONS, m.FAULTS])")
    assert [*map(set, offered)] == [set(get_args(FormationClass)), set(get_args(Fault))]


def test_the_api_is_described_with_no_network(page, service):
    paths = service.http.get("/openapi.json").json()["paths"]
    page.goto("/docs")
    expect(page.locator(".opblock")).to_have_count(sum(map(len, paths.values())))
    page.locator("#operations-learning-learn button").first.click()
    expect(page.locator("#operations-learning-learn")).to_contain_text("Roles: engineer")


def test_files_carry_a_policy_and_are_sent_once(service):
    for path in "/", "/page/js/main.js":
        headers = service.http.get(path).headers
        assert "default-src 'none'" in headers["content-security-policy"]
        again = service.http.get(path, headers={"If-None-Match": headers["etag"]})
        assert again.status_code == 304
    assert service.http.get("/page/..%2F__init__.py").status_code == 404
