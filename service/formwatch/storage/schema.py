"""The tables of the history file. Changing them means a new format version, and a migration."""

from formwatch.core.names import BANDS

MEANS = (
    "t2",
    "t2_limit",
    "q",
    "q_limit",
    "formation_index",
    "floc_size_mm",
    "anisotropy",
    *BANDS,
    "brightness",
    "dirt_per_m2",
    "dirt_ppm",
    "speed_m_min",
)
"""The numbers of a reading that a trend averages."""
LOWS = ("formation_index", "status", "grade", "reel")
HIGHS = ("t2", "q", "alarm", *LOWS)

SUMMARY_STEPS_S = (15, 300)
SUMMARY = {
    **{f"{name}_sum": ("sum", f"total({name})") for name in MEANS},
    **{f"{name}_n": ("sum", f"count({name})") for name in MEANS},
    **{f"{name}_min": ("min", f"min({name})") for name in LOWS},
    **{f"{name}_max": ("max", f"max({name})") for name in HIGHS},
}
"""Each column of a summary: how summaries combine in it, and how it comes from readings."""

# The wall clock can step, so a time is never a key. Rows age in the order of their ids.
SCHEMA = f"""
CREATE TABLE readings (
    id INTEGER PRIMARY KEY, camera TEXT NOT NULL, time REAL NOT NULL,
    grade TEXT, reel TEXT, reel_serial INTEGER, status INTEGER, measured INTEGER, alarm INTEGER,
    {", ".join(f"{name} REAL" for name in MEANS)},
    dirt TEXT, recipe INTEGER, sample BLOB
);
CREATE INDEX readings_by_time ON readings (camera, time);
CREATE INDEX readings_by_reel ON readings (reel_serial, camera) WHERE reel_serial IS NOT NULL;
CREATE TABLE recipes (id INTEGER PRIMARY KEY, recipe TEXT UNIQUE);
CREATE TABLE journal (
    id INTEGER PRIMARY KEY, time REAL NOT NULL, who TEXT, subject TEXT, action TEXT, detail TEXT,
    camera TEXT, alarm_id INTEGER
);
CREATE INDEX journal_by_time ON journal (time);
CREATE TABLE pictures (id INTEGER PRIMARY KEY, alarm_id INTEGER UNIQUE, jpeg BLOB);
CREATE TABLE reels (
    id INTEGER PRIMARY KEY, serial INTEGER, camera TEXT, reel TEXT, time REAL, report TEXT,
    UNIQUE (serial, camera)
);
CREATE INDEX reels_by_number ON reels (reel);
CREATE TABLE marks (
    id INTEGER PRIMARY KEY AUTOINCREMENT, camera TEXT, start REAL, end REAL, who TEXT, note TEXT
);
CREATE TABLE state (name TEXT PRIMARY KEY, json TEXT);
""" + "".join(
    f"""CREATE TABLE summaries_{step_s} (
        id INTEGER PRIMARY KEY, camera TEXT, time INTEGER, {", ".join(SUMMARY)},
        UNIQUE (camera, time)
    );"""
    for step_s in SUMMARY_STEPS_S
)
