"""Twenty minutes of a bad day: every simulator fault, a DCS and busy clients, with one restart.

Each step says what must come of it. No formation alarm may be raised except where the paper is bad.
"""

import random
import re
import sys
import tempfile
import threading
import time
from collections import Counter

import httpx
from pymodbus.client import ModbusTcpClient
from pymodbus.exceptions import ModbusException

from benchmarks.harness import Service, wait_for
from benchmarks.targets import finish, report

MINUTES = float(sys.argv[1]) if len(sys.argv) > 1 else 20
CONFIG = """
[cameras.wire]
driver = "simulated"
dirt = {max_ppm = 50, window_s = 5}
[machine]
settling_s = 5
link_timeout_s = 10
[modbus]
port = 0
[process.ratio]
"""
READS = ("cameras", "cameras/wire/detail", "cameras/wire/picture", "alarms", "machine", "reels")
READS += ("journal", "cameras/wire/history?last_s=600", "cameras/wire/values/t2")
READS += ("cameras/wire/values", "cameras/wire/streaks", "cameras/wire/spectrum", "defects")
READS += ("profile", "profile/history", "process/history", "references", "reels?format=xlsx")
# Conditions, and the kind of alarm that they must raise, if any.
STEPS = [
    ({"formation": "poor"}, "formation"),
    ({"formation": "cloudy"}, "formation"),
    ({"formation": "bad"}, "formation"),
    ({"formation": "poor", "fault": "fouling"}, "formation"),
    ({"formation": "better"}, None),
    ({"fault": "disconnect"}, "camera"),
    ({"fault": "new_wire"}, "reference"),
    ({"fault": "worn_wire"}, "reference"),
    ({"dirt_per_m2": 300}, "dirt"),
    ({"streak_percent": -8}, "streak"),
    ({"defect": "hole"}, "hole"),
    ({"periodic_percent": 8, "periodic_wavelength_mm": 700}, "periodic"),
    ({"edge_percent": 20}, None),
    ({"fault": "stuck_buffer"}, "sensor"),
    *(
        ({"fault": fault}, "sensor")
        for fault in ("strobe", "freeze", "fouling", "defocus", "saturation")
    ),
    ({"fault": "dim_lamp", "severity": 60}, "sensor"),
    *(({"fault": fault}, None) for fault in ("missed_strobe", "droplet", "seam", "window_speck")),
    *(({"fault": fault}, None) for fault in ("tilted_lamp", "sheet_break")),
    ({"speed_m_min": 1600}, None),
]
NORMAL = {"formation": "good", "fault": "none", "dirt_per_m2": 0, "speed_m_min": 800}
NORMAL |= {"streak_percent": 0, "defect": "none", "periodic_percent": 0, "edge_percent": 0}


class Day:
    def __init__(self, service):
        self.service = service
        self.statuses = Counter()
        self.surprises = []
        self.dcs_is_up = self.running = True

    def client(self):
        with httpx.Client(
            base_url=self.service.url, headers=self.service.http.headers, trust_env=False
        ) as http:
            while self.running:
                try:
                    self.statuses[http.get(f"/api/v1/{random.choice(READS)}").status_code] += 1
                    if self.dcs_is_up and random.random() < 0.05:
                        update = {"speed_m_min": 800, "reel": int(time.time() // 120)}
                        update["process"] = {"ratio": random.gauss(1, 0.01)}
                        self.statuses[http.put("/api/v1/machine", json=update).status_code] += 1
                except httpx.TransportError:
                    self.statuses["no answer"] += 1
                time.sleep(0.1)

    def plc_and_lab(self):
        """Read over Modbus ten times a second, and now and then post a scan."""
        while self.running:
            try:
                port = int(re.search(r"Modbus .* port (\d+)", self.service.log)[1])
                with ModbusTcpClient("127.0.0.1", port=port) as plc:
                    for _ in range(300):
                        self.statuses[
                            500 if plc.read_input_registers(0, count=124).isError() else 200
                        ] += 1
                        time.sleep(0.1)
                scan = self.service.call("GET", "cameras/wire/picture").content
                self.statuses[
                    self.service.call("POST", "dirt/count?dpi=127", content=scan).status_code
                ] += 1
            except (ModbusException, httpx.TransportError, OSError, RuntimeError, TypeError):
                self.statuses["no answer"] += 1  # As during the restart.
                time.sleep(1)

    def active(self):
        return {alarm["kind"] for alarm in self.service.get("alarms") if alarm["active"]}

    def expect(self, what, condition):
        try:
            wait_for(condition, 90, every_s=0.25)
        except TimeoutError:
            self.surprises.append(f"{what}: {self.active()}, {self.service.get('cameras/wire')}")

    def step(self, name, upset, kind, recover):
        start_s = time.time()
        upset()
        if kind:
            self.expect(f"{name} raised no {kind} alarm", lambda: kind in self.active())
        time.sleep(max(0, start_s + 12 - time.time()))
        recover()
        self.expect(
            f"{name} did not end",
            lambda: not self.active() and self.service.get("cameras/wire")["state"] == "normal",
        )
        time.sleep(3)
        raised = self.service.get("journal", start=start_s, subject="formation")
        if kind != "formation" and any(entry["action"] == "raised" for entry in raised):
            self.surprises.append(f"{name} raised the formation alarm: {raised}")
        for alarm in self.service.get("alarms"):
            self.service.call("POST", f"alarms/{alarm['id']}/ack")

    def simulate(self, conditions, kind):
        simulate = self.service.simulate
        self.step(conditions, lambda: simulate(**conditions), kind, lambda: simulate(**NORMAL))

    def tell(self, **state):
        self.service.ask("PUT", "machine", state)

    def learn(self):
        self.service.reading_when(quality="uncertain")
        wait_for(
            lambda: self.service.call("POST", "cameras/wire/learn", {"seconds": 15}).is_success,
            every_s=1,
        )

    def restart(self):
        assert "Traceback" not in self.service.log, self.service.log
        self.service.stop()
        self.service.start()

    def upsets(self):
        self.step(
            "a break",
            lambda: self.tell(sheet_break=True),
            None,
            lambda: self.tell(sheet_break=False),
        )
        self.step("a new grade", lambda: self.tell(grade="80 g/m² Kraft"), None, self.learn)
        self.step(
            "a lost DCS",
            lambda: setattr(self, "dcs_is_up", False),
            "link",
            lambda: setattr(self, "dcs_is_up", True),
        )
        self.step(
            "a wire change",
            lambda: self.service.simulate(fault="new_wire"),
            "reference",
            self.learn,
        )
        self.step(
            "the old wire",
            lambda: self.service.simulate(**NORMAL),
            "reference",
            lambda: self.service.ask("POST", "cameras/wire/models/rollback"),
        )
        self.step("a restart", self.restart, None, lambda: None)


def main(folder):
    order, end_s = random.Random(0), time.monotonic() + MINUTES * 60
    with Service(folder, CONFIG) as service:
        service.reading_when(state="normal")
        day, steps = Day(service), 0
        for client in [day.client] * 4 + [day.plc_and_lab]:
            threading.Thread(target=client, daemon=True).start()
        while steps < len(STEPS) or time.monotonic() < end_s:
            if steps % len(STEPS) == 0:
                order.shuffle(STEPS)
            if steps == 5:
                day.upsets()
            day.simulate(*STEPS[steps % len(STEPS)])
            steps += 1
        day.running = False
        print(*day.surprises, sep="\n")
        report("simulator steps", steps)
        report("steps that went otherwise than they should", len(day.surprises), at_most=0)
        report("requests answered", day.statuses.total() - day.statuses["no answer"])
        report(
            "  with a server error", day.statuses[500] + service.log.count("Traceback"), at_most=0
        )
        report("frames dropped since the restart", service.metric("frames_dropped_total"))
        report("memory at the end", service.memory_mb(), "MB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(scratch)
    finish()
