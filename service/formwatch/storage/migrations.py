"""The versions of both databases. A released step is never changed: add another one.

No step may rewrite the readings, because watching must resume within seconds of an upgrade.
A newly declared value needs no step: `series.add_missing_columns` gives it its columns.
"""

from formwatch.storage.database import DatabaseFormat

# The wall clock can step, so a time is never a key. Rows age in the order of their ids.
_HISTORY_1 = """
CREATE TABLE readings (
    id INTEGER PRIMARY KEY, camera TEXT NOT NULL, time REAL NOT NULL, reel_serial INTEGER,
    measured INTEGER, dirt TEXT, recipe INTEGER, sample BLOB
);
CREATE INDEX readings_by_time ON readings (camera, time);
CREATE INDEX readings_by_reel ON readings (reel_serial, camera) WHERE reel_serial IS NOT NULL;
CREATE TABLE summaries_15 (
    id INTEGER PRIMARY KEY, camera TEXT, time INTEGER, UNIQUE (camera, time)
);
CREATE TABLE summaries_300 (
    id INTEGER PRIMARY KEY, camera TEXT, time INTEGER, UNIQUE (camera, time)
);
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
CREATE TABLE state (name TEXT PRIMARY KEY, json TEXT)
"""

_HISTORY_2 = """
ALTER TABLE recipes RENAME TO feature_specs;
ALTER TABLE feature_specs RENAME recipe TO spec;
ALTER TABLE readings RENAME recipe TO spec;
ALTER TABLE readings ADD mean_sample BLOB;
CREATE INDEX journal_by_subject ON journal (subject, time);
CREATE INDEX reels_by_time ON reels (time);
CREATE TABLE reel_sums (
    id INTEGER PRIMARY KEY, serial INTEGER, camera TEXT, json TEXT, UNIQUE (serial, camera)
);
CREATE TABLE events (
    id INTEGER PRIMARY KEY, type TEXT, time REAL, camera TEXT, simulated INTEGER, reel TEXT,
    reel_serial INTEGER, reel_m REAL, json TEXT, jpeg BLOB
);
CREATE INDEX events_by_time ON events (type, time);
CREATE INDEX events_by_camera ON events (type, camera, time);
CREATE INDEX events_by_reel ON events (type, reel, time);
CREATE TABLE details (id INTEGER PRIMARY KEY, name TEXT, camera TEXT, time REAL, json TEXT);
CREATE INDEX details_by_time ON details (name, camera, time);
CREATE INDEX journal_by_alarm ON journal (alarm_id) WHERE action = 'raised';
CREATE TABLE process_names (id INTEGER PRIMARY KEY, names TEXT UNIQUE);
CREATE TABLE process_1 (id INTEGER PRIMARY KEY, time REAL, names INTEGER, means BLOB);
CREATE INDEX process_by_time ON process_1 (time);
CREATE TABLE process_15 (
    id INTEGER PRIMARY KEY, time INTEGER, names INTEGER, means BLOB, counts BLOB,
    UNIQUE (time, names)
);
CREATE TABLE process_300 (
    id INTEGER PRIMARY KEY, time INTEGER, names INTEGER, means BLOB, counts BLOB,
    UNIQUE (time, names)
);
CREATE TABLE trial_runs (
    id INTEGER PRIMARY KEY AUTOINCREMENT, trial TEXT, label TEXT, value REAL, start REAL, end REAL,
    settling_s REAL, who TEXT
);
CREATE TABLE trial_pictures (
    run INTEGER, camera TEXT, jpeg BLOB, width_mm REAL, UNIQUE (run, camera)
);
CREATE TABLE lab_values (
    id INTEGER PRIMARY KEY AUTOINCREMENT, time REAL, serial INTEGER, reel TEXT, name TEXT,
    value REAL, who TEXT, UNIQUE (serial, name)
);

-- Format 1 kept no sums for the reel being wound. `reels.add_old_readings` makes them gradually.
CREATE TABLE reel_backlog AS
    SELECT json_extract(json, '$.machine.reel.serial') AS serial,
        (SELECT max(id) FROM readings) AS last_id
    FROM state WHERE name = 'state' AND json_valid(json) AND serial IS NOT NULL;
-- Each field that the DCS writes has its own age.
UPDATE state SET json = json_set(
    json,
    '$.machine.field_written',
    json_object(
        'speed_m_min', json_extract(json, '$.machine.written'),
        'sheet_break', json_extract(json, '$.machine.written')
    )
) WHERE name = 'state' AND json_valid(json) AND json_type(json, '$.machine.written') = 'object'
"""

HISTORY_FORMAT = DatabaseFormat(
    (_HISTORY_1, _HISTORY_2), rescued_tables=("state", "marks", "trial_runs", "lab_values")
)

_MODELS_1 = """
CREATE TABLE models (
    id INTEGER PRIMARY KEY, camera TEXT NOT NULL, grade TEXT NOT NULL, version INTEGER NOT NULL,
    in_force INTEGER NOT NULL, created REAL, who TEXT, origin TEXT, frames INTEGER,
    formation_index REAL, json BLOB NOT NULL, jpeg BLOB, UNIQUE (camera, grade, version)
);
CREATE UNIQUE INDEX one_in_force ON models (camera, grade) WHERE in_force
"""

_MODELS_2 = """
ALTER TABLE models ADD replaced_version INTEGER;
UPDATE models SET replaced_version = nullif(version - 1, 0)
"""

MODELS_FORMAT = DatabaseFormat((_MODELS_1, _MODELS_2), rescued_tables=("models",))
