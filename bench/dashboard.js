// Times pages of results from a long list's ledger, and the making of report.html. It makes no requests.
// Usage: node bench/dashboard.js [rows]

import { mkdtempSync, rmSync } from 'node:fs';
import { loadavg, tmpdir } from 'node:os';
import { join } from 'node:path';
import { readSummary } from '../dist/engine/read-summary.js';
import { exportHtmlReport } from '../dist/exporters/formats/html-report.js';
import { VIEWS } from '../dist/exporters/views/views.js';
import { openLedger } from '../dist/storage/ledger.js';
import { createQueryContext } from '../dist/storage/query.js';
import { readRun } from '../dist/storage/runs.js';

const ROWS = Number(process.argv[2] ?? 1_000_000);
const QUERIES = [
  {},
  { sort: 'url' },
  { sort: 'title', order: 'desc' },
  { sort: 'verdict' },
  { sort: 'status' },
  { sort: 'cell-1' },
  { sort: 'clean_url' },
  { verdict: 'broken', count: 'false' },
  { verdict: 'ok', count: 'false' },
  { search: 'page 77', count: 'false' },
  { verdict: 'broken' },
  { verdict: 'ok' },
  { search: 'page 77' },
  { search: 'ÉQUIPE 7' },
];

for (const rows of [10, 100_000]) {
  withList(rows, (db) => {
    const report = { ...createQueryContext(db, readRun(db)), summary: readSummary(db) };
    console.log(`report.html of ${rows} rows: ${measureMs(() => [...exportHtmlReport(report)])} ms`);
  });
}

withList(ROWS, (db) => {
  const page = (query) => VIEWS.results.read(db, 1, VIEWS.results.query.parse(query));
  for (const query of QUERIES) {
    const first = measureMs(() => page(query));
    const { total } = page(query);
    // The first page far down a sort order sorts the whole run.
    const [second, ...later] = [0.25, 0.5, 0.75, 0.99].map((share) =>
      measureMs(() => page({ ...query, offset: Math.floor(total * share) })),
    );
    console.log(
      `${ROWS} rows, ${JSON.stringify(query)}: first page ${first} ms, a quarter down ${second} ms, slowest other ${Math.max(...later)} ms`,
    );
  }
});
console.log(`Load average: ${loadavg()[0].toFixed(1)}`);

function measureMs(work) {
  const startedAt = performance.now();
  work();
  return Math.ceil(performance.now() - startedAt);
}

/** Calls `use` with the ledger of a finished check in which one row in a hundred is broken. */
function withList(rows, use) {
  const directory = mkdtempSync(join(tmpdir(), 'linkledger-'));
  const db = openLedger(directory);
  try {
    db.exec(`
      INSERT INTO subject VALUES ('check', 'list.csv', 'list.csv');
      INSERT INTO runs (id, state, started_at, settings, columns, url_column) VALUES (1, 'finished', 0, '{}', '["url", "team"]', 0);
      WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < ${rows})
      INSERT INTO addresses (id, url, host) SELECT n, format('https://h%d.example.test/page/%d', n % 997, n), 'h' FROM numbers;
      INSERT INTO list_rows (run, position, address_id, cells) SELECT 1, id, id, json_array(url, iif(id % 10, 'Team ', 'Équipe ') || (id % 53)) FROM addresses;
      INSERT INTO results (run, address_id, verdict, reason, detail, status, final_url, content_type, title, checked_at, suggestion)
      SELECT 1, id, iif(id % 100, 'ok', 'broken'), iif(id % 100, '', 'http_error'), '', iif(id % 100, 200, 404), url,
        'text/html', 'The title of page ' || (id * 7919 % ${rows}), 0, '' FROM addresses`);
    use(db);
  } finally {
    db.close();
    rmSync(directory, { recursive: true });
  }
}
