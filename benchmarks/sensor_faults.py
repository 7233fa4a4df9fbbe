"""Sensor faults of every size, through the analyzers at 60 frames a second. All simulated.

Each fault begins, lasts and ends on good paper. Poor paper is then shown behind it. The limits are
pinned at their floors, where a false alarm is likeliest.
"""

from threadpoolctl import threadpool_limits

from benchmarks.line import TIGHT, Line
from benchmarks.targets import finish, report

# The fault, its sizes, what must be reported, and whether poor paper must still raise the alarm.
FAULTS = (
    ("defocus", (0.5, 1, 2), "focus", True),
    ("defocus", (4,), "focus", False),
    ("fouling", (2, 4, 8), "fouling", True),
    ("dim_lamp", (20, 70), "lamp", True),
    ("dim_lamp", (90,), "lamp", False),
    ("tilted_lamp", (25, 100), "profile", True),
    ("missed_strobe", (2, 30), "strobe", True),
    ("strobe", (None,), "strobe", False),
    ("freeze", (None,), "frozen", False),
    ("stuck_buffer", (None,), "frozen", False),
    ("saturation", (100, 150), "saturation", False),
    ("sheet_break", (None,), "no_sheet", False),
    ("droplet", (10, 40), None, True),
    ("seam", (20, 80), None, True),
    ("new_wire", (15, 40), "reference", True),
    ("worn_wire", (50, 200), "reference", True),
)


def main():
    alarmed, misreported, hidden = [], [], []
    for fault, sizes, expected, see_through in FAULTS:
        for size in sizes:
            line = Line(settings=TIGHT)
            line.learn()
            line.run(3)
            during = line.run(7, fault=fault, severity=size)
            if any(each.alarms for each in during + line.run(6)):
                alarmed.append((fault, size))
            if expected not in (during[-1].faults or {None}):
                misreported.append((fault, size, during[-1].faults))
            poor = line.run(3, formation="poor", fault=fault, severity=size)[-1]
            if not poor.alarms and (see_through or poor.status.has_verdict):
                hidden.append((fault, size))
    for speed_m_min in 200, 3000:
        line = Line(settings=TIGHT)
        line.learn()
        if any(a.alarms for a in line.run(3) + line.run(6, speed_m_min=speed_m_min) + line.run(6)):
            alarmed.append(("speed", speed_m_min))

    for name, cases in (
        ("faults that raised the formation alarm", alarmed),
        ("faults not reported as what they are", misreported),
        ("faults that hid poor paper for over 3 s", hidden),
    ):
        report(name, len(cases), at_most=0)
        for case in cases:
            print("   ", *case)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
    finish()
