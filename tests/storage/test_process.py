from contextlib import closing

import numpy as np
import pytest

from formwatch.errors import ConflictError
from formwatch.storage.causes import rank_stored_causes
from formwatch.storage.database import transaction
from formwatch.storage.history import History
from formwatch.storage.process import add_process_second, process_trend
from formwatch.storage.readings import Second, add_seconds
from formwatch.storage.web_variation import add_to_web, web_variation

START = 1_800_000_000


@pytest.fixture
def db(tmp_path):
    history = History(tmp_path / "history.sqlite", 1e9)
    with closing(history.writer), transaction(history.path) as db:
        yield db


@pytest.mark.parametrize("step_s", [1, 6, 15, 60, 300])
def test_a_trend_is_the_mean_of_what_was_known_even_if_the_variables_change(db, step_s):
    ratio = np.random.default_rng(0).normal(1, 0.01, 1200)
    for n, value in enumerate(ratio):
        values = {"ratio": value, "never": None} if n < 600 else {"new": 3.0, "ratio": value}
        add_process_second(db, START + n + 0.5, values)
    points = list(process_trend(db, START, START + 1200, 1200 // step_s, ["ratio", "never", "new"]))
    assert [p["ratio"] for p in points] == pytest.approx(ratio.reshape(-1, step_s).mean(axis=1))
    assert {p["never"] for p in points} == {None}
    assert [p["new"] for p in points] == [None] * (600 // step_s) + [3] * (600 // step_s)


@pytest.mark.parametrize(("effect", "words"), [(-2, "fell about 20 s after ratio"), (0, "None of")])
def test_one_step_in_a_variable_is_named_with_its_lag(db, effect, words):
    rng = np.random.default_rng(1)
    walks = rng.normal(0, 0.002, (3, 1500)).cumsum(axis=1)
    ratio = 1 + rng.normal(0, 0.001, 1500) - 0.3 * (np.arange(1500) >= 1400)
    index = 4 + rng.normal(0, 0.02, 1500) + walks[2] + effect * (np.roll(ratio, 20) - 1)
    for n in range(20, 1500):
        values = {"vacuum": walks[0, n], "ratio": ratio[n], "steam": walks[1, n], "fixed": 7.0}
        add_process_second(db, START + n + 0.5, values)
        add_seconds(db, [Second("wire", START + n + 0.5, {"formation_index": index[n]}, True)])
    units = dict.fromkeys(values, "")
    ranking = rank_stored_causes(db, "wire", "formation_index", (START, START + 1500), units)
    (finding,) = ranking.findings
    assert words in finding
    assert ranking.not_compared == ["fixed"]
    month = START - 30 * 86400, START + 1500
    assert rank_stored_causes(db, "wire", "formation_index", month, units).findings == [finding]
    db.execute("DELETE FROM process_1")
    assert rank_stored_causes(db, "wire", "formation_index", month, units).step_s == 15
    with pytest.raises(ConflictError, match="no process variable was recorded"):
        rank_stored_causes(db, "wire", "formation_index", (0, 1000), units)


def test_a_reels_variation_splits_as_a_two_way_analysis_of_variance_does(db):
    rng = np.random.default_rng(2)
    table = 4 + rng.normal(0, 0.3, (50, 1)) + [0, 0.2, 0.7] + rng.normal(0, 0.1, (50, 3))
    for row in [*table, [9, None, 9]]:
        cameras = zip("abc", row, strict=True)
        add_to_web(db, [Second(c, 0, {"formation_index": x}, True, 1) for c, x in cameras])
    md, cd = table.mean(axis=1, keepdims=True), table.mean(axis=0)
    found = web_variation(db, 1)
    assert (found.web_cameras, found.web_seconds) == (["a", "b", "c"], 50)
    parts = found.index_md_two_sigma, found.index_cd_two_sigma, found.index_residual_two_sigma
    assert parts == pytest.approx([2 * part.std() for part in (md, cd, table - md - cd)])
