import json
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from formwatch.errors import UsageError
from formwatch.storage.database import open_database
from formwatch.storage.history import History
from formwatch.storage.migrations import HISTORY_FORMAT, MODELS_FORMAT
from formwatch.storage.reel_sums import load_sums

SAMPLES = Path(__file__).parents[1] / "formats" / "1" / "demonstration"
FORMATS = {"history.sqlite": HISTORY_FORMAT, "models.sqlite": MODELS_FORMAT}
# Migrates copies of a file in child processes, each of which is killed one statement later.
KILL_AT_EACH_STATEMENT = """
import itertools, os, shutil, signal, sys
from pathlib import Path
from formwatch.storage import database, migrations

def connect(*arguments, original=database.connect):
    db, count = original(*arguments), itertools.count()
    db.set_trace_callback(lambda _: next(count) == last and os.kill(os.getpid(), signal.SIGKILL))
    return db

database.connect, source = connect, Path(sys.argv[1])
for last in itertools.count():
    copy = Path(shutil.copy(source, f"{last}.sqlite"))
    if os.fork() == 0:
        database.open_database(copy, getattr(migrations, f"{source.stem.upper()}_FORMAT"))
        os._exit(0)
    if os.wait()[1] == 0:
        break
"""


def content(path, form):
    with closing(open_database(path, form)) as db:
        return db.execute("PRAGMA user_version").fetchone()[0], list(db.iterdump())


@pytest.mark.parametrize("name", FORMATS)
def test_a_migration_killed_at_any_statement_loses_nothing(name, tmp_path):
    command = [sys.executable, "-c", KILL_AT_EACH_STATEMENT, SAMPLES / name]
    subprocess.run(command, cwd=tmp_path, check=True)
    killed = list(tmp_path.glob("*.sqlite"))
    expected = content(Path(shutil.copy(SAMPLES / name, tmp_path / "whole")), FORMATS[name])
    assert expected[0] == len(FORMATS[name].migrations)
    assert len(killed) > 8
    assert all(content(path, FORMATS[name]) == expected for path in killed)


def test_the_reel_being_wound_at_the_upgrade_keeps_its_readings(tmp_path):
    path = Path(shutil.copy(SAMPLES / "history.sqlite", tmp_path))
    with closing(sqlite3.connect(path)) as db, db:
        query = "SELECT formation_index, dirt FROM readings WHERE reel_serial = 2"
        indices, dirt = zip(*db.execute(query), strict=True)
    history = History(path, 1e9)
    with closing(history.writer):
        for _ in range(2):
            history.writer.commit().result()
        sums = history.run(load_sums, 2, "wire")
    assert sums.properties["formation_index"].mean == pytest.approx(sum(indices) / len(indices))
    assert sums.totals["dirt"]["tally"]["count"] == sum(json.loads(d)["count"] for d in dirt)
    machine = json.loads(history.saved_state["state"])["machine"]
    assert machine["field_written"]["speed_m_min"] == machine["written"]


def test_a_later_format_is_refused_untouched(tmp_path):
    with closing(sqlite3.connect(tmp_path / "later")) as db:
        db.execute("PRAGMA user_version = 99")
    before = (tmp_path / "later").read_bytes()
    with pytest.raises(UsageError, match="later formwatch"):
        History(tmp_path / "later", 1e9)
    assert (tmp_path / "later").read_bytes() == before
