import base64
import re

from formwatch.outputs.trial_report import render_html
from formwatch.storage.trial_results import Estimate, SettingResult, TrialResult


def test_the_index_comes_first_and_the_process_variables_last():
    means = {"barring_percent": 0, "band_2_4_mm": 2, "formation_index": 4}
    estimates = {name: Estimate(mean, mean - 0.1, mean + 0.1) for name, mean in means.items()}
    settings = [SettingResult(label, None, [], {"ratio": 1.0}, estimates) for label in "AB"]
    result = TrialResult("headbox", settings, None, "", None, 1.5, [])
    html = render_html("wire", True, {"ratio": ""}, result, {}).decode()
    parts = "<th>Formation index", "<th>2–4 mm", "<th>Barring", "Look-through", "<th>ratio"
    assert sorted(parts, key=html.index) == list(parts)
    plots = base64.b64decode(re.search(r'svg\+xml;base64,([^"]+)', html)[1]).decode()
    assert "Formation index" in plots
    assert "Barring" not in plots
