-- What cannot be made again: the graphs as extracted, and the analyst's decisions.
-- `level` is a TLP marking's place in TLP_LEVELS; an unmarked report has 0.
CREATE TABLE reports (
    key INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    source TEXT NOT NULL,
    title TEXT,
    date TEXT,
    publisher TEXT,
    tlp TEXT,
    level INTEGER NOT NULL,
    added TEXT NOT NULL,
    complete INTEGER NOT NULL,
    entities INTEGER NOT NULL DEFAULT 0,
    facts INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX reports_by_source ON reports (source);

CREATE TABLE contents (
    report INTEGER PRIMARY KEY REFERENCES reports ON DELETE CASCADE,
    text TEXT NOT NULL,
    graph BLOB NOT NULL  -- zlib over JSON, without the text
);

CREATE TABLE files (
    digest TEXT PRIMARY KEY,
    report INTEGER NOT NULL REFERENCES reports ON DELETE CASCADE
) WITHOUT ROWID;
CREATE INDEX files_by_report ON files (report);

CREATE TABLE decisions (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    made TEXT NOT NULL,
    action TEXT NOT NULL,
    report TEXT,  -- an id, which outlives the stored report; NULL across reports
    item TEXT NOT NULL,
    summary TEXT NOT NULL,
    note TEXT NOT NULL,
    level INTEGER NOT NULL,
    content TEXT NOT NULL  -- JSON
);
CREATE INDEX decisions_by_report ON decisions (report);

-- The rest is an index of the reviewed graphs, kept by index.py.
CREATE TABLE things (
    key INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    reports INTEGER NOT NULL
);

CREATE TABLE nodes (  -- one report's entity
    key INTEGER PRIMARY KEY,
    report INTEGER NOT NULL,
    level INTEGER NOT NULL,
    id TEXT NOT NULL,
    name TEXT NOT NULL,
    labels TEXT NOT NULL,  -- JSON: the keys of its rows in `names`
    claim TEXT NOT NULL,  -- the id of the thing that it is by rule, before any decision
    reason TEXT NOT NULL,
    thing INTEGER NOT NULL
);
CREATE INDEX nodes_by_report ON nodes (report);
CREATE INDEX nodes_by_thing ON nodes (thing, report, level);

CREATE TABLE names (  -- each way in which a thing is named, and how often
    key INTEGER PRIMARY KEY,
    thing INTEGER NOT NULL,
    name TEXT NOT NULL,
    kind TEXT NOT NULL,
    class TEXT NOT NULL,
    alias INTEGER NOT NULL,
    level INTEGER NOT NULL,
    folded TEXT NOT NULL,
    uses INTEGER NOT NULL
);
CREATE INDEX names_by_thing ON names (thing, name);
CREATE INDEX names_by_name ON names (folded, uses);

CREATE TABLE statements (
    key INTEGER PRIMARY KEY,
    subject INTEGER NOT NULL,
    object INTEGER NOT NULL,  -- 0 for an attribute
    relation TEXT NOT NULL,
    value TEXT NOT NULL,
    reports INTEGER NOT NULL,
    UNIQUE (subject, object, relation, value)
);
CREATE INDEX statements_from ON statements (subject, reports);
CREATE INDEX statements_to ON statements (object, reports) WHERE object > 0;

CREATE TABLE facts (
    key INTEGER PRIMARY KEY,
    report INTEGER NOT NULL,
    level INTEGER NOT NULL,
    statement INTEGER NOT NULL,
    date TEXT NOT NULL,  -- the report's, or '~', which sorts last
    hedged INTEGER NOT NULL,
    citation TEXT NOT NULL  -- JSON
);
CREATE INDEX facts_by_report ON facts (report);
CREATE INDEX facts_by_statement ON facts (statement, date, report, level, hedged);

CREATE VIRTUAL TABLE name_search USING fts5(name, content=names, content_rowid=key, columnsize=0);
CREATE VIRTUAL TABLE text_search USING fts5(text, content=contents, content_rowid=report);
