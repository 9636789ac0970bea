/** Returns the SQL that adds the position of a finding in its file to the audit tables of `database`. */
export function addAuditPositionsSql(database: 'main' | 'temp'): string {
  return ['issues', 'bad_links']
    .flatMap((table) => ['line', 'col'].map((name) => `ALTER TABLE ${database}.${table} ADD COLUMN ${name} INTEGER;\n`))
    .join('');
}

/** The changes of format 3 for source files and baselines. An entry of `pages.links` may now end in a line and column. */
export const SOURCE_MIGRATION = `
${addAuditPositionsSql('main')}
CREATE TABLE source_files (  -- the file of each page of a scan or a directory crawl
  run        INTEGER NOT NULL,
  address_id INTEGER NOT NULL,
  path       TEXT NOT NULL,  -- relative to the working directory, with forward slashes
  PRIMARY KEY (run, address_id)
) WITHOUT ROWID;

CREATE TABLE baseline_entries (  -- the lines of --baseline
  run   INTEGER NOT NULL,
  entry TEXT NOT NULL,
  PRIMARY KEY (run, entry)
) WITHOUT ROWID;
`;
