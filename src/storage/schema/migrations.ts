import type Database from 'better-sqlite3';
import { SOURCE_MIGRATION } from './source-positions.js';

/** Changes to the crawl tables from format 1 to format 2. */
const CRAWL_MIGRATION = `
-- How the site uses the URL: image, script, style, font, form or uncertain. NULL for an ordinary link.
ALTER TABLE members ADD COLUMN destination TEXT;
-- The URL id of the page that is sent as Referer, if any.
ALTER TABLE members ADD COLUMN referrer_id INTEGER;
-- JSON: [index into targets, destination]
ALTER TABLE pages ADD COLUMN destinations TEXT NOT NULL DEFAULT '[]';
`;

/** Changes to the result, history and audit tables from format 1 to format 2. */
const OUTPUT_MIGRATION = `
-- With its "#". It is kept out of final_url, which identifies a page in joins.
ALTER TABLE results ADD COLUMN final_fragment TEXT NOT NULL DEFAULT '';
`;

/** Format 3: what `--access-log` showed. */
const ACCESS_LOG_MIGRATION = `
CREATE TABLE access_logs (  -- the totals over all logs of a run
  run              INTEGER PRIMARY KEY,
  first_request    INTEGER,
  last_request     INTEGER,
  requests         INTEGER NOT NULL,
  unreadable_lines INTEGER NOT NULL
);

CREATE TABLE file_hits (    -- the listed files that have a successful request
  run      INTEGER NOT NULL,
  path     TEXT NOT NULL,
  hits     INTEGER NOT NULL,
  last_hit INTEGER,
  PRIMARY KEY (run, path)
) WITHOUT ROWID;
`;

/** What the audit needs to know about a response, from format 3. */
const AUDIT_MIGRATION = `
ALTER TABLE results ADD COLUMN content_length INTEGER;
ALTER TABLE results ADD COLUMN certificate_expires_at INTEGER;
`;

/** Format 3: the results of `--archive` and `--track-content`. */
const LIST_RESULT_MIGRATION = `
-- NULL until the archive has been asked; empty if it has no copy.
ALTER TABLE results ADD COLUMN archive_url TEXT;
ALTER TABLE results ADD COLUMN content_hash TEXT;
-- Base64: a MinHash of a page's main text. NULL for a file.
ALTER TABLE results ADD COLUMN content_sketch TEXT;
`;

/** Format 3: the applications that `orphans` recognized. */
const APPLICATION_MIGRATION = `
CREATE TABLE application_directories (  -- the totals of an application's own files, which are not listed as orphans
  run             INTEGER NOT NULL,
  application     TEXT NOT NULL,
  root            TEXT NOT NULL,
  dump_created_at TEXT,                 -- ISO 8601; NULL without --db-dump
  path            TEXT NOT NULL,
  count           INTEGER NOT NULL,
  bytes           INTEGER NOT NULL,
  is_inactive     INTEGER NOT NULL
);
`;

/** Format 3: workbooks, and rows with several URLs. Table `list_rows` has one row for each URL. */
const LIST_MIGRATION = `
-- JSON: the URL columns and the sheets of the list.
ALTER TABLE runs ADD COLUMN list_layout TEXT;
-- The position of the input row. NULL if it equals position.
ALTER TABLE list_rows ADD COLUMN row_number INTEGER;
-- The row number in the sheet, or the line number in the file. NULL if it equals position.
ALTER TABLE list_rows ADD COLUMN line INTEGER;
-- An index into the sheets of list_layout. NULL for 0.
ALTER TABLE list_rows ADD COLUMN sheet INTEGER;
-- The index of the URL's column. NULL if it equals runs.url_column.
ALTER TABLE list_rows ADD COLUMN url_column INTEGER;
-- The URL as written. NULL if it is the whole cell at runs.url_column.
ALTER TABLE list_rows ADD COLUMN url_text TEXT;
-- JSON: the typed values and hyperlinks of a workbook's row.
ALTER TABLE list_rows ADD COLUMN cell_values TEXT;
`;

/** Format 3: the journal of `quarantine` and `restore`. */
const QUARANTINE_MIGRATION = `
CREATE TABLE quarantine_moves (
  id             INTEGER PRIMARY KEY,
  search_run     INTEGER NOT NULL,  -- not named "run", so that pruning a run keeps its moves
  source         TEXT NOT NULL,     -- a URL without its password, or an absolute path
  path           TEXT NOT NULL,     -- relative to the source
  destination    TEXT NOT NULL,     -- the file's absolute path in quarantine
  state          TEXT NOT NULL CHECK (state IN ('moving', 'quarantined', 'restoring', 'restored', 'cancelled')),
  is_verified    INTEGER NOT NULL DEFAULT 0,  -- the site was probed without the file
  needed_because TEXT,              -- why it was restored automatically
  updated_at     INTEGER NOT NULL
);
`;

/** Format 3: the pages that a browser has run or may run. */
const RENDERING_MIGRATION = `
CREATE TABLE renderings (
  run             INTEGER NOT NULL,
  address_id      INTEGER NOT NULL,
  state           TEXT NOT NULL,     -- candidate, selected, rendered or unrendered
  is_sample       INTEGER NOT NULL,  -- it was selected, and is not a script shell
  has_new_links   INTEGER NOT NULL,  -- the DOM has links that the HTML lacks
  has_new_anchors INTEGER NOT NULL,
  error_message   TEXT,              -- why what its scripts add is unknown or incomplete
  PRIMARY KEY (run, address_id)
) WITHOUT ROWID;
`;

/** Format 3: the pages that show whether the login of an unfinished run still works. */
const SESSION_MIGRATION = `
CREATE TABLE session_probes (
  run          INTEGER NOT NULL,
  url          TEXT NOT NULL,
  access_level INTEGER NOT NULL,
  is_private   INTEGER NOT NULL,
  UNIQUE (run, url)
);
`;

/** The SQL at index N takes a ledger from format N + 1 to format N + 2. A new ledger starts at format 1 too. */
const MIGRATIONS = [
  CRAWL_MIGRATION + OUTPUT_MIGRATION,
  ACCESS_LOG_MIGRATION +
    APPLICATION_MIGRATION +
    LIST_RESULT_MIGRATION +
    AUDIT_MIGRATION +
    RENDERING_MIGRATION +
    SOURCE_MIGRATION +
    LIST_MIGRATION +
    QUARANTINE_MIGRATION +
    SESSION_MIGRATION,
];

/** Stored in SQLite's `user_version`. */
export const FORMAT_VERSION = MIGRATIONS.length + 1;

export function readFormatVersion(db: Database.Database): number {
  return Number(db.pragma('user_version', { simple: true }));
}

/** Upgrades `db` to `FORMAT_VERSION` in one transaction, so that a killed process leaves the old format intact. */
export function migrateLedger(db: Database.Database): void {
  if (readFormatVersion(db) === FORMAT_VERSION) return;
  db.transaction(() => {
    // Another process may have migrated it while this one waited for the write lock. A write would then invalidate
    // that process's snapshot.
    const version = readFormatVersion(db);
    if (version === FORMAT_VERSION) return;
    for (const migration of MIGRATIONS.slice(version - 1)) db.exec(migration);
    db.pragma(`user_version = ${FORMAT_VERSION}`);
  }).immediate();
}
