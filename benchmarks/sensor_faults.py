"""Sensor faults of every size, through the whole watch at 60 frames a second. All simulated.

Each fault begins, lasts and ends on good paper. Poor paper is then shown behind it.
"""

from threadpoolctl import threadpool_limits

from benchmarks.targets import finish, report
from formwatch.formation.feature_spec import Optics
from formwatch.formation.learning import learn_model
from formwatch.formation.settings import ChartSettings
from formwatch.formation.watch import FormationWatch
from formwatch_drivers.simulated import Conditions, SimulatedCamera

FPS = 60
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
    ("saturation", (100, 150), "saturation", False),
    ("sheet_break", (None,), "no_sheet", False),
    ("droplet", (10, 40), None, True),
    ("seam", (20, 80), None, True),
    ("new_wire", (15, 40), "outdated", True),
    ("worn_wire", (50, 200), "outdated", True),
)


class Line:
    """A simulated camera and its watch, on a reference of five seconds."""

    def __init__(self, seed=0, fps=FPS, **camera):
        self._camera = SimulatedCamera(seed=seed, **camera)
        self._fps, self._count = fps, 0
        self.watch = FormationWatch(Optics(0.2), ChartSettings())
        seen = self.observe(max(5, 30 / fps))
        samples = [each.sample for each in seen]
        self.model = learn_model(
            samples, range(len(seen)), seen[0].spec, grade="any", source="simulated"
        )
        self.watch.use(self.model)

    def observe(self, duration_s, **conditions):
        self._camera.conditions = Conditions(**conditions)
        first, self._count = self._count, self._count + round(duration_s * self._fps)
        frames = (self._camera.render(index / self._fps) for index in range(first, self._count))
        return [self.watch.add(frame) for frame in frames]

    def run(self, duration_s, **conditions):
        """Give the assessments."""
        return [
            seen.assessment for seen in self.observe(duration_s, **conditions) if seen.assessment
        ]


def reported(assessment):
    """Name what an assessment says of anything but the paper."""
    names = {fault.kind for fault in assessment.sensor}
    if assessment.invalid == "no_sheet":
        names.add("no_sheet")
    if assessment.reference_outdated:
        names.add("outdated")
    return names


def main():
    line = Line()
    alarmed, misreported, hidden = [], [], []
    line.run(5)
    for fault, sizes, expected, see_through in FAULTS:
        for size in sizes:
            line.watch.use(line.model)
            line.run(5)
            during = line.run(7, fault=fault, severity=size)
            if any(each.alarm for each in during + line.run(5)):
                alarmed.append((fault, size))
            names = reported(during[-1])
            if expected not in (names or {None}):
                misreported.append((fault, size, names))
            if (
                see_through
                and not line.run(3, formation="poor", fault=fault, severity=size)[-1].alarm
            ):
                hidden.append((fault, size))
    for speed_m_min in 200, 3000:
        line.watch.use(line.model)
        if any(a.alarm for a in line.run(5) + line.run(7, speed_m_min=speed_m_min) + line.run(5)):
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
