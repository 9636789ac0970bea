// Times `export` of a long list. The ledger is that of a check of 1,000 rows, repeated with other URLs.
// Usage: node bench/export.js [rows] [option of export...]

import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import Database from 'better-sqlite3';
import { measureCommand } from './measure.js';

const [rowCount = 1_000_000, ...exportOptions] = process.argv.slice(2);
const CHECKED_ROW_COUNT = 1000;
const TITLE = 'bisect — Array bisection algorithm — Python 3.11.2 documentation';

const directory = mkdtempSync(join(tmpdir(), 'linkledger-bench-'));
try {
  await checkRows();
  repeatRows();
  const { figures } = await measureCommand(['export', 'out', ...exportOptions], directory);
  console.log(`export of ${rowCount} rows: ${figures}`);
} finally {
  rmSync(directory, { recursive: true });
}

/** One row in twenty is broken, as in the race `million`. */
async function checkRows() {
  const server = createServer(({ url }, response) => {
    response.writeHead(url.startsWith('/page/') ? 200 : 404, { 'content-type': 'text/html; charset=utf-8' });
    response.end(`<title>${TITLE}</title>`);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const formatRow = (_, row) =>
    `${row},http://127.0.0.1:${server.address().port}/${row % 20 ? 'page' : 'lost'}/${row}\n`;
  writeFileSync(
    join(directory, 'list.csv'),
    `id,url\n${Array.from({ length: CHECKED_ROW_COUNT }, formatRow).join('')}`,
  );
  await measureCommand(['check', 'list.csv', '--out', 'out'], directory).finally(() => server.close());
}

function repeatRows() {
  const db = new Database(join(directory, 'out/ledger.sqlite'));
  const copyRows = (table, expressions) => {
    const columns = db.pragma(`table_info(${table})`).map(({ name }) => expressions[name] ?? name);
    db.exec(`
      CREATE TEMP TABLE originals AS SELECT * FROM ${table};
      WITH RECURSIVE copies (shift) AS (SELECT 0 UNION ALL SELECT shift + ${CHECKED_ROW_COUNT} FROM copies)
      INSERT INTO ${table} SELECT ${columns} FROM copies CROSS JOIN originals WHERE shift > 0
      LIMIT ${rowCount - CHECKED_ROW_COUNT};
      DROP TABLE originals`);
  };
  db.pragma('journal_mode = OFF');
  copyRows('addresses', { id: 'id + shift', url: `url || '/' || shift` });
  copyRows('list_rows', { position: 'position + shift', line: 'line + shift', address_id: 'address_id + shift' });
  copyRows('results', { address_id: 'address_id + shift', checked_at: 'checked_at + shift / 10' });
  db.pragma('journal_mode = WAL');
  db.close();
}
