import sqlite3
from contextlib import closing

import numpy as np
import pytest

from formwatch.errors import StorageError, UsageError
from formwatch.formation.feature_spec import FeatureSpec
from formwatch.formation.sample import Samples, columns_of
from formwatch.storage import marks
from formwatch.storage.comparison import compare
from formwatch.storage.history import History
from formwatch.storage.readings import Second, add_seconds
from formwatch.storage.retention import trim
from formwatch.storage.trends import trend

START = 1_800_000_000


def second(number, sample=None, camera="wire", **values):
    samples = sample and Samples(sample[0], sample[1][None], np.zeros(1))
    return Second(camera, START + number + 0.5, values, True, samples=samples)


@pytest.fixture
def history(tmp_path):
    history = History(tmp_path / "history.sqlite", 1e9)
    with closing(history.writer):
        yield history


def points(history, *arguments):
    return history.run(lambda db: list(trend(db, "wire", *arguments)))


@pytest.mark.parametrize("step_s", [1, 6, 15, 60, 300, 1200])
def test_a_trend_is_what_numpy_makes_of_the_readings(history, step_s):
    t2 = np.random.default_rng(1).exponential(size=3600)
    t2[1::6] = np.nan
    rows = [second(n, t2=None if np.isnan(x) else x, alarm=bool(x > 6)) for n, x in enumerate(t2)]
    for chunk in range(0, 3600, 451):
        history.run(add_seconds, [*rows[chunk : chunk + 451], second(chunk, camera="top", t2=99)])
    found = points(history, START, START + 3600, 3600 // step_s)
    steps = np.ma.masked_invalid(t2.reshape(-1, step_s))
    assert [point["time"].timestamp() for point in found] == list(
        range(START, START + 3600, step_s)
    )
    assert [point["t2"] for point in found] == pytest.approx(steps.mean(axis=1).tolist())
    assert [point["t2_max"] for point in found] == steps.max(axis=1).tolist()
    assert [point["alarm"] for point in found] == (steps.filled(0) > 6).any(axis=1).tolist()
    assert {point["q"] for point in found} == {None}


def test_a_trend_has_no_reading_from_just_before_its_start(history):
    history.run(add_seconds, [second(0, reel="old"), second(1, reel="new")])
    assert [point["reel"] for point in points(history, START + 0.7, START + 9, 99)] == ["new"]


def test_a_label_shows_only_where_it_held_throughout(history):
    history.run(add_seconds, [second(n, grade="007" if n < 40 else "=1+1") for n in range(90)])
    assert [point["grade"] for point in points(history, START, START + 90, 3)] == [
        "007",
        None,
        "=1+1",
    ]


def test_a_clock_stepped_back_loses_no_reading(history):
    history.run(add_seconds, [second(0, t2=1), second(0, t2=3)])
    assert [point["t2"] for point in points(history, START, START + 1, 1)] == [2]


def test_retention_bounds_the_file_and_keeps_the_newest(history, tmp_path):
    sample = FeatureSpec(768, 576), np.ones(40)
    history.run(add_seconds, [second(n, sample) for n in range(8000)])
    for start in range(8000, 16_000, 200):
        history.run(add_seconds, [second(n, sample) for n in range(start, start + 200)])
        history.run(trim, 1e6)
    history.run(lambda db: db.execute("PRAGMA wal_checkpoint(TRUNCATE)"))
    assert 0.5e6 < (tmp_path / "history.sqlite").stat().st_size < 1.1e6
    assert len(points(history, START + 15_000, START + 16_000, 1000)) == 1000
    assert points(history, START, START + 1000, 1000) == []
    assert len(points(history, START, START + 15_000, 50)) == 50


def test_writes_that_failed_are_made_once_the_disk_recovers(history):
    full = [True]

    def write(db):
        if full:
            raise sqlite3.OperationalError("database or disk is full")

    history.writer.add_reading(lambda db: add_seconds(db, [second(0, t2=1)]))
    history.writer.add_event(write)
    with pytest.raises(StorageError, match="disk is full"):
        history.writer.commit().result()
    assert "disk is full" in history.writer.failure
    full.clear()
    history.writer.commit().result()
    assert history.writer.failure is None
    assert history.run(lambda db: db.execute("SELECT count(*) FROM readings").fetchone()[0]) == 1


def test_marked_samples_are_of_one_grade_and_one_kind_of_frame(history):
    old, new = FeatureSpec(640, 480), FeatureSpec(768, 576)
    width = columns_of(new).width
    rows = [
        second(n, (old if n < 12 else new, np.full(width, n)), grade="a" if n != 14 else "b")
        for n in range(30)
    ]
    history.run(add_seconds, rows)
    for start, end in (10, 16), (15, 18), (50, 60):
        history.run(marks.add_mark, "wire", (START + start, START + end), "shift", "")
    marked = history.run(marks.marked_samples, "wire", ["a"])
    assert (marked.samples.spec, marked.samples.rows[:, 0].tolist()) == (new, [12, 13, 15, 16, 17])
    assert [mark.id for mark in marked.used] == [1, 2]
    assert [text.split(" (")[0] for text in marked.ignored] == ["2 s of mark 1", "mark 3"]


def test_a_long_comparison_reads_summaries_and_agrees_with_the_seconds(history):
    index = 4 + np.random.default_rng(3).normal(size=9000) * 0.1 + np.repeat([0, 0.5], 4500)
    history.run(add_seconds, [second(n, formation_index=x) for n, x in enumerate(index)])
    history.run(lambda db: db.execute("DELETE FROM readings"))
    (found,) = history.run(compare, "wire", (START, START + 4493), (START + 4507, START + 9000), 0)
    assert (found.a, found.b) == pytest.approx((index[:4500].mean(), index[4500:].mean()), abs=1e-3)


def test_the_interval_of_a_comparison_covers_the_true_difference(history):
    rng, covered = np.random.default_rng(2), []
    for trial in range(0, 12_000, 200):
        # Neighbouring seconds are correlated, which a plain t test would take for certainty.
        noise = np.convolve(rng.normal(size=203), np.ones(4), "valid") * 0.05
        index = 4 + noise + np.repeat([0, 0.5], 100)
        history.run(
            add_seconds, [second(trial + n, formation_index=x) for n, x in enumerate(index)]
        )
        a, b = (START + trial, START + trial + 100), (START + trial + 100, START + trial + 200)
        (found,) = history.run(compare, "wire", a, b, 0)
        assert found.significant
        covered.append(found.low < 0.5 < found.high)
    assert np.mean(covered) >= 0.9
    (wide,) = history.run(compare, "wire", a, b, 0.015)
    assert wide.low < found.low
    with pytest.raises(UsageError, match="period B has 0 s"):
        history.run(compare, "wire", a, (0, 1), 0)
