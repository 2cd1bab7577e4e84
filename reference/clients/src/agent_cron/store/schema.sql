-- Format 1. Times are Unix seconds; `definition` and `run` are JSON.
CREATE TABLE jobs (
    id         INTEGER PRIMARY KEY AUTOINCREMENT,
    name       TEXT NOT NULL UNIQUE,
    paused     INTEGER NOT NULL DEFAULT FALSE,
    next_run   INTEGER NOT NULL,
    definition TEXT NOT NULL
) STRICT;
CREATE INDEX jobs_by_next_run ON jobs (next_run) WHERE NOT paused;

CREATE TABLE runs (
    id      INTEGER PRIMARY KEY AUTOINCREMENT,
    job_id  INTEGER NOT NULL REFERENCES jobs ON DELETE CASCADE,
    running INTEGER NOT NULL,
    run     TEXT NOT NULL
) STRICT;
CREATE INDEX runs_by_job ON runs (job_id);
CREATE INDEX runs_in_progress ON runs (job_id) WHERE running;
