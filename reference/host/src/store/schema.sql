-- Times are milliseconds of the host's clock. A thread is an agent's chat or a WinClaw conversation.

-- One row for each piece of work, and one for each new chat. The long columns come last, so that reading the other
-- columns does not load their pages.
CREATE TABLE deliveries (
    seq        INTEGER PRIMARY KEY,
    id         TEXT NOT NULL UNIQUE,
    thread     TEXT NOT NULL,
    kind       TEXT NOT NULL,              -- message, run, task or divider
    status     TEXT NOT NULL,
    ended_at   INTEGER,
    attempts   INTEGER NOT NULL DEFAULT 0, -- the turns that a restart has cut short
    skips      INTEGER NOT NULL,           -- whether a usage limit drops it
    message_id TEXT NOT NULL,              -- for a run, its run id
    turn_id    TEXT,
    answer_id  TEXT,
    routine_id TEXT,
    request_id TEXT,
    error      TEXT,
    answer     TEXT,
    activity   TEXT,                       -- the start of its reasoning and tool calls, as JSON
    metadata   TEXT,
    payload    TEXT,
    reminders  TEXT NOT NULL,              -- of the waits that a run wakes
    input      TEXT NOT NULL
) STRICT;
CREATE INDEX history ON deliveries (thread);
CREATE INDEX open_work ON deliveries (thread) WHERE ended_at IS NULL;

-- The output of running turns so far, in chunks, in case the host is killed.
CREATE TABLE drafts (delivery INTEGER NOT NULL, text TEXT NOT NULL) STRICT;
CREATE INDEX drafts_by_delivery ON drafts (delivery);

-- What a thread remembers since its last new chat.
CREATE TABLE memories (
    thread  TEXT PRIMARY KEY,
    turns   INTEGER NOT NULL DEFAULT 0,
    engine  TEXT,
    session TEXT
) STRICT, WITHOUT ROWID;

-- The whole receipt is stored, because its delivery may be pruned first. Keys arrive in random order, so the receipts
-- are kept out of the index on the keys. The index is then small enough to cache, and its pages rarely split.
CREATE TABLE retry_keys (
    agent       TEXT NOT NULL,
    key         TEXT NOT NULL,
    accepted_at INTEGER NOT NULL,
    receipt     TEXT NOT NULL,
    UNIQUE (agent, key)
) STRICT;

CREATE TABLE waits (agent TEXT NOT NULL, id TEXT NOT NULL, routine_id TEXT, note TEXT NOT NULL, request TEXT NOT NULL) STRICT;
CREATE INDEX waits_by_agent ON waits (agent);

CREATE TABLE conversations (id TEXT NOT NULL UNIQUE, topic_id TEXT NOT NULL, title TEXT) STRICT;

-- A setting that was changed through an API, with the value that the config had at the time.
CREATE TABLE overrides (
    agent      TEXT NOT NULL,
    setting    TEXT NOT NULL,
    configured TEXT NOT NULL,
    value      TEXT NOT NULL,
    PRIMARY KEY (agent, setting)
) STRICT, WITHOUT ROWID;

CREATE TABLE usage_limits (account TEXT PRIMARY KEY, resets_at INTEGER NOT NULL) STRICT, WITHOUT ROWID;

CREATE TABLE host (clock_offset INTEGER NOT NULL, openbot_port INTEGER NOT NULL) STRICT;
INSERT INTO host VALUES (0, 0);
