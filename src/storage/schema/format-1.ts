// The released tables, which migrations.ts extends. Their names are part of the stored format, and differ from the
// code's: `addresses` holds URLs (UrlStore), `members` the URLs of each site (SiteUrlStore), and `standings` the state of
// each URL across runs (UrlState).

/** The tables of every command. Times are Unix times in milliseconds. */
export const RUN_TABLES = `
CREATE TABLE subject (      -- one row: the command and target of this ledger
  command TEXT NOT NULL,    -- check, crawl, files or orphans
  target  TEXT NOT NULL,    -- identifies the ledger: a list or a directory by its absolute path
  label   TEXT NOT NULL     -- the target as outputs show it
);

CREATE TABLE runs (
  id          INTEGER PRIMARY KEY,
  state       TEXT NOT NULL DEFAULT 'unfinished' CHECK (state IN ('unfinished', 'finished', 'abandoned')),
  started_at  INTEGER NOT NULL,
  finished_at INTEGER,
  elapsed_ms  INTEGER NOT NULL DEFAULT 0,  -- active time, summed over every attempt
  settings    TEXT NOT NULL,               -- JSON: the options by their library names, without secrets
  columns     TEXT NOT NULL DEFAULT '[]',  -- JSON: the list's header
  url_column  INTEGER,                     -- the index of the URL column in that header
  list_digest TEXT                         -- of the list's file, so that an unchanged one is not read again
);

CREATE TABLE addresses (    -- shared by all runs
  id   INTEGER PRIMARY KEY,
  url  TEXT NOT NULL UNIQUE,  -- begins with // when it was entered without a scheme
  host TEXT NOT NULL          -- with its port; empty when it cannot be requested
);

CREATE TABLE list_rows (
  run        INTEGER NOT NULL,
  position   INTEGER NOT NULL,
  address_id INTEGER NOT NULL,
  cells      TEXT NOT NULL,   -- JSON: as long as the header, with passwords masked
  note       TEXT,            -- how this row's URL was interpreted; appended to the result's detail
  PRIMARY KEY (run, position)
) WITHOUT ROWID;

CREATE TABLE results (      -- a URL of a run that has no row here is pending
  run          INTEGER NOT NULL,
  address_id   INTEGER NOT NULL,
  verdict      TEXT NOT NULL,
  reason       TEXT NOT NULL,
  detail       TEXT NOT NULL,
  status       INTEGER,
  final_url    TEXT NOT NULL,
  redirects    TEXT,          -- JSON: [{url, status}]; null when there were none
  robots_ok    INTEGER,
  content_type TEXT NOT NULL,
  title        TEXT NOT NULL,
  time_ms      INTEGER,
  checked_at   INTEGER,
  suggestion   TEXT NOT NULL,
  extracted    TEXT,          -- JSON: {column: value}
  PRIMARY KEY (run, address_id)
) WITHOUT ROWID;

CREATE TABLE origins (      -- the origins that have responded in the unfinished run
  origin     TEXT PRIMARY KEY,
  is_private INTEGER NOT NULL
) WITHOUT ROWID;
`;

/** The tables of a crawl, besides its results. */
export const CRAWL_TABLES = `
CREATE TABLE sites (
  id       INTEGER PRIMARY KEY,
  run      INTEGER NOT NULL,
  name     TEXT NOT NULL,     -- the start URL, as the site column shows it
  start_id INTEGER NOT NULL,
  root     TEXT,              -- the URL prefix that is crawled, once the start page has been read; else null
  mapped   INTEGER NOT NULL DEFAULT 0,  -- its sitemaps have been loaded
  UNIQUE (run, name)
);

CREATE TABLE members (      -- the URLs discovered on each site
  site_id    INTEGER NOT NULL,
  address_id INTEGER NOT NULL,
  depth      INTEGER,           -- minimum links from the start URL; null if reachable only through a sitemap
  internal   INTEGER NOT NULL,
  admitted   INTEGER NOT NULL,  -- this site has accepted it for checking
  walked     INTEGER NOT NULL DEFAULT 0,  -- its links have been followed for this site
  in_sitemap INTEGER NOT NULL DEFAULT 0,
  trusted    INTEGER NOT NULL DEFAULT 0,  -- it came from the user or a private page, so its IP may be private
  in_links   INTEGER NOT NULL DEFAULT 0,  -- distinct other pages of this site that refer to it
  out_links  INTEGER NOT NULL DEFAULT 0,  -- distinct other URLs that it refers to
  PRIMARY KEY (site_id, address_id)
) WITHOUT ROWID;
CREATE INDEX members_by_address ON members (address_id, admitted);

CREATE TABLE pages (        -- pages, style sheets and manifests that were parsed, under their final URL
  id            INTEGER PRIMARY KEY,
  run           INTEGER NOT NULL,
  address_id    INTEGER NOT NULL,
  etag          TEXT,
  last_modified TEXT,           -- the header, as sent
  saved_path    TEXT,           -- relative to the output directory
  receipt       TEXT,           -- JSON: the metadata to replay a 304; null if the page must be fetched in full
  is_private    INTEGER NOT NULL DEFAULT 0,  -- it came from outside the public internet
  is_cut        INTEGER NOT NULL DEFAULT 0,  -- the body was truncated
  facts         TEXT NOT NULL,  -- JSON: page metadata, as serializePage writes it
  targets       TEXT NOT NULL,  -- JSON: URL ids
  unfetched     TEXT NOT NULL,  -- JSON: indexes into targets
  mentions      TEXT NOT NULL,  -- JSON: path references found in scripts and attributes
  anchors       TEXT NOT NULL,  -- JSON: fragment identifiers
  links         TEXT NOT NULL,  -- JSON: [index into targets, element, text, fragment?]
  UNIQUE (run, address_id)
);

-- A full-text index over the ids in pages.targets is the reverse link graph, at about two bytes a link:
-- SELECT rowid FROM referrers WHERE referrers MATCH '42' returns the pages that refer to URL id 42.
CREATE VIRTUAL TABLE referrers USING fts5(
  targets, content = pages, content_rowid = id, detail = none, columnsize = 0, tokenize = ascii
);

CREATE TABLE gaps (         -- why a site's crawl is incomplete
  site_id INTEGER NOT NULL,
  kind    TEXT NOT NULL,    -- start, unread, truncated, robots, nofollow, excluded, depth, max_urls, trap or sitemap
  url     TEXT NOT NULL,
  detail  TEXT NOT NULL,
  PRIMARY KEY (site_id, url)
) WITHOUT ROWID;

CREATE TABLE sitemaps (     -- the sitemap files that were found
  site_id INTEGER NOT NULL,
  url     TEXT NOT NULL,
  PRIMARY KEY (site_id, url)
) WITHOUT ROWID;

CREATE TABLE variants (     -- how many query or date variants of a URL pattern link to each other
  site_id INTEGER NOT NULL,
  family  TEXT NOT NULL,
  count   INTEGER NOT NULL,
  PRIMARY KEY (site_id, family)
) WITHOUT ROWID;

CREATE TABLE saved_paths (  -- the owner of each path under pages/, in lower case
  path       TEXT PRIMARY KEY,
  address_id INTEGER NOT NULL
) WITHOUT ROWID;
`;

/** The tables of a file listing, and of its comparison with a crawl. Paths are relative to the source's root. */
export const FILE_TABLES = `
CREATE TABLE listings (     -- the runs that have a source
  run    INTEGER PRIMARY KEY,
  source TEXT NOT NULL,     -- as outputs show it
  mounts TEXT NOT NULL      -- JSON: [{prefix, folder}], the directory that serves each URL prefix
);

CREATE TABLE folders (
  run         INTEGER NOT NULL,
  path        TEXT NOT NULL,
  is_listed   INTEGER NOT NULL DEFAULT 0,
  fault       TEXT,         -- the error that may have left its listing incomplete
  fingerprint TEXT,         -- FTP: equal for two paths that may be the same directory
  PRIMARY KEY (run, path)
) WITHOUT ROWID;

CREATE TABLE files (        -- and symbolic links
  run         INTEGER NOT NULL,
  path        TEXT NOT NULL,
  size        INTEGER,
  modified    INTEGER,
  is_ignored  INTEGER NOT NULL,  -- --ignore-types keeps it out of the outputs; it may still use other files
  identity    TEXT,              -- FTP: equal for two names of one file
  link_kind   TEXT,              -- file, folder or unknown; null for a regular file
  link_text   TEXT,
  link_target TEXT,              -- null if it is outside the listing
  PRIMARY KEY (run, path)
) WITHOUT ROWID;

CREATE TABLE orphans (
  run       INTEGER NOT NULL,
  position  INTEGER NOT NULL,  -- the row of orphans.csv, from 1
  path      TEXT NOT NULL,
  url       TEXT NOT NULL,
  size      INTEGER,
  modified  INTEGER,
  certainty TEXT NOT NULL CHECK (certainty IN ('orphan', 'unsure')),
  why       TEXT NOT NULL,
  PRIMARY KEY (run, position)
) WITHOUT ROWID;

CREATE TABLE orphan_searches (  -- the runs whose orphans are stored
  run    INTEGER PRIMARY KEY,
  doubts TEXT NOT NULL      -- JSON: the reasons that no orphan is certain
);
`;

/** Returns the SQL that creates, in `database`, the tables for the audit that is stored when a crawl finishes. */
export function createAuditTablesSql(database: 'main' | 'temp'): string {
  return `
CREATE TABLE ${database}.issues (
  run      INTEGER NOT NULL,
  position INTEGER NOT NULL,  -- the row of issues.csv, from 1
  url      TEXT NOT NULL,
  issue    TEXT NOT NULL,
  detail   TEXT NOT NULL,
  PRIMARY KEY (run, position)
) WITHOUT ROWID;

CREATE TABLE ${database}.bad_links (
  run        INTEGER NOT NULL,
  position   INTEGER NOT NULL,  -- the row of broken-links.csv, from 1
  source_id  INTEGER NOT NULL,  -- the URL id of the referring page
  address_id INTEGER NOT NULL,
  element    TEXT NOT NULL,
  text       TEXT NOT NULL,
  PRIMARY KEY (run, position)
) WITHOUT ROWID;

CREATE TABLE ${database}.audits (  -- the runs whose issues and bad links are stored completely
  run    INTEGER PRIMARY KEY,
  counts TEXT NOT NULL        -- JSON: {issues: {issue: count}, brokenLinks}
);
`;
}

/** The differences between each finished run and the previous one. A first run has no rows here. */
export const HISTORY_TABLES = `
CREATE TABLE standings (    -- URL state that the run's result does not imply, so that older runs can be deleted
  run           INTEGER NOT NULL,
  address_id    INTEGER NOT NULL,
  verdict       TEXT NOT NULL,  -- the last conclusive verdict
  final_url     TEXT NOT NULL,  -- when it was last ok
  worked_at     INTEGER,
  failing_since INTEGER,
  unseen_on     TEXT,           -- the site whose incomplete crawl did not reach it; null if it was reached
  PRIMARY KEY (run, address_id)
) WITHOUT ROWID;

CREATE TABLE changes (
  run        INTEGER NOT NULL,
  change     TEXT NOT NULL,
  url        TEXT NOT NULL,
  address_id INTEGER NOT NULL,
  before     TEXT NOT NULL,
  after      TEXT NOT NULL,
  PRIMARY KEY (run, change, url, address_id)
) WITHOUT ROWID;

CREATE TABLE comparisons (  -- the runs whose standings and changes are stored completely
  run     INTEGER PRIMARY KEY,
  summary TEXT NOT NULL     -- JSON: counts and examples
);
`;
