"""Schemathesis against the running service's own OpenAPI description."""

import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.harness import SIMULATED, TOKEN, Service
from benchmarks.targets import finish, report

CONFIG = f"{SIMULATED}width = 384\nheight = 288\nfps = 20\ndirt = {{}}\n[process.ratio]\n"
SETTINGS = f"""
seed = 0
generation.max-examples = 25
headers.Authorization = "Bearer {TOKEN}"
parameters."path.camera" = "wire"
[checks]
# 503 is the documented answer for a value that is not known.
not_a_server_error.expected-statuses = ["2xx", "3xx", "4xx", "503"]
# A schema cannot say that a period must end after it starts, or that a body must be a real scan.
positive_data_acceptance.enabled = false
"""

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, Service(scratch, CONFIG) as service:
        service.simulate(formation="poor")
        service.reading_when(alarm=True)
        Path(scratch, "schemathesis.toml").write_text(SETTINGS)
        schemathesis = Path(sys.executable).with_name("schemathesis")
        command = [schemathesis, "run", f"{service.url}/openapi.json"]
        status = subprocess.run(command, cwd=scratch, timeout=1500).returncode
        report("schemathesis's exit status", status, at_most=0)
        report("tracebacks in the service's log", service.log.count("Traceback"), at_most=0)
        print(service.log.partition("Traceback")[2][:4000])
    finish()
