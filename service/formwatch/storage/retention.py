"""Keeping the history file within its size.

What is oldest goes first, by order of writing and not by date: a wrong clock deletes nothing.
"""

from sqlite3 import Connection

# For each table, its share of the file and the bytes of a large row. Readings get what is left.
_ALLOWANCES = {
    "summaries_15": (0.12, 600),
    "summaries_300": (0.12, 600),
    "process_1": (0.08, 900),
    "process_15": (0.03, 1_400),
    "process_300": (0.01, 1_400),
    "events": (0.04, 4_000),
    "details": (0.06, 4_000),
    "reel_sums": (0.01, 2_000),
    "pictures": (0.03, 250_000),
    "journal": (0.03, 300),
    "reels": (0.03, 2_000),
}
_ROWS_AT_A_TIME = 500


def trim(db: Connection, max_bytes: float) -> None:
    """Delete a little, so that even a much lowered limit never holds up other writes."""
    for table, (share, row_bytes) in _ALLOWANCES.items():
        kept = max(1, round(max_bytes * share / row_bytes))
        db.execute(
            f"""DELETE FROM {table} WHERE id <=
            min((SELECT max(id) FROM {table}) - ?, (SELECT min(id) FROM {table}) + ?)""",
            [kept, _ROWS_AT_A_TIME],
        )
    pages, free, page_bytes = (
        db.execute(f"PRAGMA {name}").fetchone()[0]
        for name in ("page_count", "freelist_count", "page_size")
    )
    if (pages - free) * page_bytes > max_bytes:
        db.execute(
            "DELETE FROM readings WHERE id < (SELECT min(id) FROM readings) + ?",
            [_ROWS_AT_A_TIME],
        )
    for _ in range(min(free, pages - int(max_bytes / page_bytes), 1000)):
        db.execute("PRAGMA incremental_vacuum(1)")
