import { readdirSync } from 'node:fs';
import { expect, test, vi } from 'vitest';
import { createCsvFormatter } from '../../../src/exporters/csv-formatter.js';
import { formatCsvBatch } from '../../../src/exporters/results-csv/csv-batch.js';
import { CsvWorker } from '../../../src/exporters/results-csv/csv-worker.js';
import { readRun } from '../../../src/storage/runs.js';
import { createListLedger } from '../ledger-fixtures.js';

const CSV_OPTIONS = { delimiter: ';', bom: true, escapeFormulas: true };
const BATCH_COUNT = 7;

async function createLongListLedger() {
  const rows = Array.from({ length: 6500 }, (_, index) => [
    [`=${index};é`, `https://example.test/${index}`],
    index % 7 ? { title: `Page "${index}"` } : { verdict: 'broken', reason: 'http_error', status: 404 },
  ]);
  const { db, directory, read, write } = createListLedger(['id', 'url'], rows);
  await write(CSV_OPTIONS);
  const formatBatch = vi.fn((index: number) =>
    formatCsvBatch({ db, run: readRun(db, 1) }, createCsvFormatter(CSV_OPTIONS), index),
  );
  const expectedBodies = ['results.csv', 'problems.csv'].map((name) => read(name).replace(/^.*\r\n/, ''));
  async function readBodies(worker: CsvWorker): Promise<string[]> {
    const batches = [...worker.iterateBatches(formatBatch)];
    await worker.close();
    return [0, 1].map((fileIndex) => Buffer.concat(batches.map((batch) => batch[fileIndex])).toString());
  }
  return { db, directory, formatBatch, expectedBodies, readBodies };
}

test('a worker that finishes first delivers the lines that the main thread writes alone', async () => {
  const { db, formatBatch, expectedBodies, readBodies } = await createLongListLedger();
  const worker = new CsvWorker(db, 1, CSV_OPTIONS);
  await worker.exited;

  expect(await readBodies(worker)).toEqual(expectedBodies);
  expect(formatBatch).not.toHaveBeenCalled();
});

test('a worker that is slow or fails changes no line and leaves no file', async () => {
  const { db, directory, formatBatch, expectedBodies, readBodies } = await createLongListLedger();
  const failingWorker = new CsvWorker(
    { name: `${directory}/gone.sqlite`, prepare: db.prepare.bind(db) },
    1,
    CSV_OPTIONS,
  );

  expect(await readBodies(failingWorker)).toEqual(expectedBodies);
  expect(formatBatch).toHaveBeenCalledTimes(BATCH_COUNT);
  expect(await readBodies(new CsvWorker(db, 1, CSV_OPTIONS))).toEqual(expectedBodies);
  db.close();
  expect(readdirSync(directory).filter((name) => name.includes('.sqlite'))).toEqual(['ledger.sqlite']);
});
