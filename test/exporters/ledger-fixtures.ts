import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'csv-parse/sync';
import { onTestFinished } from 'vitest';
import { writeOutputs } from '../../src/engine/write-outputs.js';
import { openLedger } from '../../src/storage/ledger.js';
import { writeTree } from '../support/file-tree.js';

// Ledgers in states that a real run reaches slowly or unreliably: very large, half finished, or with arbitrary text.

export const STARTED_AT = Date.UTC(2026, 0, 2, 3, 4, 5);

const INSERT_RESULT_SQL = `INSERT INTO results (run, address_id, verdict, reason, detail, status, final_url, redirects,
  robots_ok, content_type, title, time_ms, checked_at, suggestion, extracted)
VALUES (1, @id, @verdict, @reason, @detail, @status, @finalUrl, @redirects, 1,
  'text/html', @title, 12, @checkedAt, '', @extracted)`;

/** Creates an unfinished check. Each row is `[cells, result]` with the URL last; a row with no result is pending. */
export function createListLedger(columns, rows, settings = {}) {
  const ledger = createLedger('check', 'links.csv', { columns, settings });
  const insertRow = ledger.db.prepare('INSERT INTO list_rows (run, position, address_id, cells) VALUES (1, ?, ?, ?)');
  ledger.db.transaction(() => {
    rows.forEach(([cells, result], index) => {
      const id = ledger.addUrl(cells.at(-1));
      insertRow.run(index + 1, id, JSON.stringify(cells));
      if (result) ledger.addResult(id, cells.at(-1), result);
    });
  })();
  return ledger;
}

/** Creates an unfinished crawl of `ok` pages that link only to themselves: `{ url, lastModified, isTruncated }`. */
export function createSiteLedger(root, pages) {
  const ledger = createLedger('crawl', root, {});
  const { db } = ledger;
  const metadata = JSON.stringify({ description: 'A page.', canonical: '', noindex: false, analytics: [], issues: [] });
  db.prepare('INSERT INTO sites (id, run, name, start_id, root) VALUES (1, 1, ?, 1, ?)').run(root, root);
  const insertSiteUrl = db.prepare('INSERT INTO members (site_id, address_id, internal, admitted) VALUES (1, ?, 1, 1)');
  const insertPage = db.prepare(`
    INSERT INTO pages (run, address_id, last_modified, facts, targets, unfetched, mentions, anchors, links)
    VALUES (1, ?, ?, ?, ?, '[]', '[]', '[]', ?)`);
  db.transaction(() => {
    for (const { url, lastModified = null, fragment, isTruncated } of pages) {
      const id = ledger.addUrl(url);
      ledger.addResult(id, url, { title: `Page ${id}` });
      insertSiteUrl.run(id);
      insertPage.run(id, lastModified, metadata, `[${id}]`, JSON.stringify([[0, 'a', 'Here', fragment ?? '']]));
      if (isTruncated) db.prepare(`INSERT INTO gaps VALUES (1, 'truncated', ?, '')`).run(url);
    }
  })();
  return ledger;
}

function createLedger(command, target, { columns = [], settings = {} }) {
  const directory = writeTree({});
  const db = openLedger(directory);
  onTestFinished(() => {
    db.close();
    rmSync(directory, { recursive: true });
  });
  db.prepare('INSERT INTO subject VALUES (?, ?, ?)').run(command, target, target);
  db.prepare(
    'INSERT INTO runs (id, started_at, elapsed_ms, settings, columns, url_column) VALUES (1, ?, 1500, ?, ?, ?)',
  ).run(STARTED_AT, JSON.stringify(settings), JSON.stringify(columns), columns.length - 1);
  const insertUrl = db.prepare(`INSERT INTO addresses (url, host) VALUES (?, 'example.test')`);
  const insertResult = db.prepare(INSERT_RESULT_SQL);
  const read = (name) => readFileSync(join(directory, name), 'utf8');
  const defaults = { verdict: 'ok', reason: '', detail: '', status: 200, title: '', checkedAt: STARTED_AT };
  return {
    directory,
    db,
    read,
    rows: (name) => parse(read(name), { bom: true, columns: true }),
    addUrl: (url) => insertUrl.run(url).lastInsertRowid,
    addResult(id, finalUrl, { redirects, extracted, ...overrides }) {
      const toJson = (value) => JSON.stringify(value) ?? null;
      insertResult.run({
        ...defaults,
        id,
        finalUrl,
        ...overrides,
        redirects: toJson(redirects),
        extracted: toJson(extracted),
      });
    },
    write: (options = {}) =>
      writeOutputs(db, 1, directory, { formats: [], delimiter: ',', bom: true, escapeFormulas: true, ...options }),
  };
}
