from contextlib import closing

import pytest

from formwatch.storage.history import History
from formwatch.storage.readings import Second, add_seconds
from formwatch.storage.trends import exact_trend

START = 1_800_000_000


@pytest.mark.parametrize("points", [1, 4, 50, 400])
@pytest.mark.parametrize(("first", "end"), [(7, 1533), (300, 900), (299, 602)])
def test_an_exact_trend_has_all_of_a_reel_and_nothing_of_the_next(tmp_path, first, end, points):
    def values(n):
        if not first <= n < end:
            return {"reel": "other", "t2": 999}
        return {"reel": "own", "t2": {first: 50, end - 1: 60}.get(n, 1)}

    history = History(tmp_path / "history.sqlite", 1e9)
    with closing(history.writer):
        seconds = [Second("wire", START + n + 0.5, values(n), True) for n in range(1600)]
        history.run(add_seconds, seconds)
        period = START + first + 0.2, START + end + 0.2
        found = history.run(lambda db: [*exact_trend(db, "wire", *period, points, ["reel", "t2"])])
    assert {point["reel"] for point in found} == {"own"}
    assert found[0]["t2_max"] >= 50
    assert found[-1]["t2_max"] == 60
    assert len(found) <= points + 2
