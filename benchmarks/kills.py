"""`kill -9` at random moments, while a client writes as fast as it is answered."""

import itertools
import random
import re
import signal
import struct
import sys
import tempfile
import threading
import time
from datetime import datetime

import httpx
from pymodbus.client import ModbusTcpClient
from pymodbus.exceptions import ModbusException

from benchmarks.harness import Service
from benchmarks.targets import finish, report

KILLS = int(sys.argv[1]) if len(sys.argv) > 1 else 100
# The link alarm comes between any two writes, which gives a supply of alarms to acknowledge.
CONFIG = """
[cameras.wire]
driver = "simulated"
width = 256
height = 192
[machine]
link_timeout_s = 0.001
[modbus]
port = 0
write_from = ["127.0.0.1"]
"""


def write_until_killed(service, numbers):
    """Return the reels, acknowledgements and model versions that the service said it had taken.

    Every other reel is written over Modbus.
    """
    plc = ModbusTcpClient(
        "127.0.0.1", port=int(re.search(r"Modbus .* port (\d+)", service.log)[1]), retries=0
    )
    reels, alarms, versions = [], [], []
    try:
        while True:
            reel = next(numbers)
            if reel % 2:
                service.ask("PUT", "machine", {"reel": reel})
            else:
                words = list(struct.unpack(">2H", struct.pack(">f", reel)))
                assert not plc.write_registers(4, words).isError()
            reels.append(reel)
            time.sleep(0.002)
            versions.append(service.ask("POST", "cameras/wire/models/1/restore")["version"])
            for alarm in service.get("alarms"):
                if (
                    not alarm["acknowledged_by"]
                    and service.call("POST", f"alarms/{alarm['id']}/ack").is_success
                ):
                    alarms.append(alarm["id"])
    except (httpx.TransportError, ModbusException, OSError):
        plc.close()
        return reels, alarms, versions


def main(folder):
    random.seed(0)
    numbers, written, lost, gaps_s = itertools.count(1), 0, 0, []
    with Service(folder, CONFIG) as service:
        for _ in range(KILLS):
            service.get("cameras")
            start_s, delay_s = time.time(), random.uniform(0.05, 3.5)
            threading.Timer(delay_s, service.process.kill).start()
            reels, alarms, versions = write_until_killed(service, numbers)
            service.stop(signal.SIGKILL)
            killed_s = start_s + delay_s
            service.start()

            journal = service.get("journal", start=start_s, limit=10_000)
            noted = {(entry["action"], entry["alarm_id"] or entry["detail"]) for entry in journal}
            reported = {r["reel"] for r in service.get("reels", start=start_s, limit=10_000)}
            restored = sum(entry["action"] == "restored" for entry in journal)
            written += len(reels) + len(alarms) + len(versions)
            lost += sum(("new reel", str(n)) not in noted or str(n) not in reported for n in reels)
            lost += sum(("acknowledged", alarm) not in noted for alarm in alarms)
            lost += max(0, len(versions) - restored)
            lost += bool(reels) and service.get("machine")["reel"] < reels[-1]
            points = service.get("cameras/wire/history", start=start_s - 1, end=killed_s)
            # A point is labelled with the start of its second, half a second before its reading.
            last_s = datetime.fromisoformat(points[-1]["time"]).timestamp() + 0.5 if points else 0
            gaps_s.append(killed_s - max(last_s, start_s))
    report(f"writes acknowledged over {KILLS} kills", written)
    report("  lost", lost, at_most=0)
    report("  most readings lost at one kill", max(gaps_s), "s", at_most=2)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(scratch)
    finish()
