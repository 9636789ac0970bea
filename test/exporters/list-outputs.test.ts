import { basename } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { readSummary } from '../../src/engine/read-summary.js';
import { getSupportedFormats } from '../../src/exporters/exporters.js';
import { createListLedger, STARTED_AT } from './ledger-fixtures.js';

const noResponse = { status: null, finalUrl: '' };
const hop = { url: 'http://example.test/old', status: 301 };

// biome-ignore format: one row a line
const ROWS = [
  [['a,"b"', 'https://example.test/ü?x=1,2'], { title: '=HYPERLINK("x") & <more>' }],
  [['-5', hop.url], { redirects: [hop], finalUrl: 'https://example.test/new', title: 'New' }],
  [['3', 'https://example.test/gone'], { verdict: 'broken', reason: 'http_error', status: 404, detail: 'It is gone.' }],
  [['4', 'https://slow.test/'], { verdict: 'unverified', reason: 'timeout', detail: 'No answer came.', ...noResponse }],
  [['5', 'no \u0001 address'], { verdict: 'invalid', reason: 'not_a_url', ...noResponse }],
  [['6', 'mailto:a@example.test'], { verdict: 'skipped', reason: 'unsupported_scheme', ...noResponse }],
  [['7', 'https://example.test/later']],
];

test('every output of a check keeps its format', async () => {
  const { write, read } = createListLedger(['Id', 'url'], ROWS);
  const { files } = await write({ formats: getSupportedFormats('check') });
  const names = files.map((path) => basename(path)).filter((name) => !/\.(?:html|xlsx)$/.test(name));
  for (const name of names) expect(read(name)).toMatchSnapshot(name);
});

test('summarize returns the same summary as writeOutputs', async () => {
  const { write, db } = createListLedger(['Id', 'url'], ROWS);
  const { summary } = await write();
  expect(summary.verdicts).toEqual({ ok: 2, suspect: 0, broken: 1, unverified: 1, invalid: 1, skipped: 1, pending: 1 });
  expect(readSummary(db)).toEqual(summary);
});

test('a long list keeps every row, in its order and in the counts', async () => {
  const ids = Array.from({ length: 50_100 }, (_, index) => String(index));
  const broken = { verdict: 'broken', reason: 'http_error' };
  const rows = ids.map((id) => [[id, `https://example.test/${id}`], id % 100 === 0 ? broken : {}]);
  const { write, read } = createListLedger(['id', 'url'], rows);
  const { summary } = await write();
  expect(read('results.csv').match(/^\d+/gm)).toEqual(ids);
  expect(summary).toMatchObject({ rows: 50_100, reasons: [{ ...broken, count: 501 }] });
});

test('conflicting column names are made unique', async () => {
  const columns = ['Status', 'input_status', 'note', 'note', '__proto__', 'url'];
  const row = [['a', 'b', 'c', 'd', 'e', 'https://example.test/'], { extracted: { title: 'f' } }];
  const { write, read } = createListLedger(columns, [row], { extract: [{ name: 'title' }, { name: 'constructor' }] });
  await write({ formats: ['jsonl'] });
  expect(read('results.csv')).toContain('input_input_Status,input_status,note,note,__proto__,url,verdict,');
  expect(read('results.jsonl')).toContain('"note":"c","note_2":"d","__proto__":"e"');
  expect(JSON.parse(read('results.jsonl'))).toMatchObject({ status: 200, extracted_title: 'f', constructor: '' });
});

test('arbitrary text and timestamps are preserved in JSON', async () => {
  const text = fc.string({ unit: 'binary' });
  const samples = fc.sample(fc.tuple(text, text, fc.nat(3000)), { seed: 1, numRuns: 300 });
  const rows = samples.map(([cell, title, ms], index) => [[cell, `${index}`], { title, checkedAt: STARTED_AT + ms }]);
  const { write, read } = createListLedger(['cell', 'url'], rows);
  await write({ formats: ['json'] });
  expect(JSON.parse(read('results.json'))).toMatchObject(
    samples.map(([cell, title, ms]) => ({ cell, title, checked_at: new Date(STARTED_AT + ms).toISOString() })),
  );
});

test('an empty list produces valid files', async () => {
  const { write, read, rows } = createListLedger(['url'], []);
  await write({ formats: ['json', 'jsonl'] });
  expect([rows('results.csv'), JSON.parse(read('results.json')), read('results.jsonl')]).toEqual([[], [], '']);
});

test("conn-checker's files number the rows of a list that has no ids", async () => {
  const { write, rows } = createListLedger(['url'], [[['https://example.test/a'], {}]]);
  await write({ formats: ['conn-checker'] });
  expect(rows('success.csv')).toMatchObject([{ Id: '1', 'Original URL': 'https://example.test/a' }]);
});

test('a crawl-only format is rejected with the supported formats', async () => {
  await expect(createListLedger(['url'], []).write({ formats: ['dot'] })).rejects.toThrow(
    '--format needs one of json, jsonl, links, junit, conn-checker, sarif, github, markdown, xlsx for check, not "dot".',
  );
});
