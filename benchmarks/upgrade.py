"""The first start on a full format 1 history. It needs 10 GB of temporary space."""

import os
import shutil
import sqlite3
import tempfile
import time
from contextlib import closing
from pathlib import Path

from benchmarks.harness import Service
from benchmarks.targets import finish, report

SAMPLE = Path(__file__).parents[1] / "tests" / "formats" / "1"
FULL_BYTES = 10e9
# What format 1 kept of each table at that size. Readings fill the rest, all on the open reel.
ROWS = {
    "journal": 1_000_000,
    "reels": 150_000,
    "summaries_15": 2_000_000,
    "summaries_300": 2_000_000,
}


def repeat_last_row(db, table, count, **changed):
    columns = [row[1] for row in db.execute(f"PRAGMA table_info({table})") if row[1] != "id"]
    values = ", ".join(changed.get(column, column) for column in columns)
    db.execute(
        f"""WITH RECURSIVE steps(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM steps LIMIT {count})
        INSERT INTO {table} ({", ".join(columns)})
        SELECT {values} FROM (SELECT * FROM {table} ORDER BY id DESC LIMIT 1), steps"""
    )
    db.commit()


def fill(path):
    with closing(sqlite3.connect(path)) as db:
        db.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")
        for table, count in ROWS.items():
            repeat_last_row(db, table, count, time="time - 300 * (n + 1)", serial="-n")
        while path.stat().st_size < FULL_BYTES:
            repeat_last_row(db, "readings", 250_000, time="time - n")
    with path.open("rb") as file:  # The start must find nothing in the page cache.
        os.fsync(file.fileno())
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def main(folder):
    config = (SAMPLE / "formwatch.toml").read_text("utf-8")
    with Service(folder / "warm", config):
        pass  # Compiling is measured apart, in `service`.
    service = Service(folder, config)
    records = shutil.copytree(SAMPLE / "demonstration", service.data_dir / "demonstration")
    fill(records / "history.sqlite")
    report("size of the history", (records / "history.sqlite").stat().st_size / 1e9, "GB")
    start = time.perf_counter()
    with service:
        assert service.reading_when(state="normal")["model_version"] == 2
        report(
            "from the command to the first verdict", time.perf_counter() - start, "s", at_most=10
        )
        start = time.perf_counter()
        service.get("reels")
        service.ask("PUT", "machine", {"reel": "next"})
        report("then the reel list and a reel change", time.perf_counter() - start, "s", at_most=1)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
    finish()
