import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { expect, onTestFinished, test } from 'vitest';
import { DEFAULT_PORT } from '../../samples/server.js';
import { createTempDirectory, readCsv } from '../support/program.js';

const SAMPLE = fileURLToPath(new URL('../../samples/run.js', import.meta.url));

async function runSample(cwd) {
  const { stdout, stderr } = await promisify(execFile)(process.execPath, [SAMPLE], { cwd });
  const site = /Serving .* at (\S+)/.exec(stdout)[1];
  const out = join(cwd, 'output', 'sample');
  const readLines = (file, ...columns) =>
    readCsv(out, file).map((row) =>
      columns
        .map((name) => row[name].replace(site, '/'))
        .join(' ')
        .trim(),
    );

  expect(stdout.match(/(?<=^\$ linkledger )\w+/gm)).toEqual(['check', 'crawl', 'scan', 'orphans']);
  expect(stderr).toContain('3 orphans could free');
  expect(readLines('check/results.csv', 'verdict', 'reason')).toEqual([
    ...Array(4).fill('ok'),
    'broken http_error',
    'suspect soft_404',
    'unverified login_required',
    'broken redirect_loop',
    'invalid not_a_url',
  ]);
  expect(readLines('crawl/results.csv', 'url').filter((url) => !url.startsWith('/'))).toEqual([]);
  expect(readLines('crawl/broken-links.csv', 'page', 'url')).toEqual(['/guides/ /guides/squash.html']);
  // Every page of the sample is short.
  const issueLines = readLines('crawl/issues.csv', 'url', 'issue').filter((line) => !line.endsWith('thin_content'));
  expect(issueLines.sort()).toEqual([
    '/ missing_anchor',
    '/guides/beans.html duplicate_title',
    '/guides/beans.html link_to_redirect',
    '/guides/tomatoes.html duplicate_title',
    '/guides/tomatoes.html missing_description',
    '/seeds.html missing_alt',
  ]);
  expect(readLines('scan/broken-links.csv', 'line', 'reason')).toEqual(['7 missing_file']);
  expect(readLines('scan/issues.csv', 'line', 'issue')).toEqual(['3 missing_anchor']);
  expect(readLines('orphans/orphans.csv', 'certainty', 'path').sort()).toEqual([
    'orphan images/logo-old.svg',
    'orphan images/swap-poster.svg',
    'orphan old/seed-swap.html',
    'unsure images/banner-winter.svg',
  ]);
  expect(existsSync(join(out, 'orphans', 'report.html'))).toBe(true);
  return site;
}

test('the sample finds its planted faults, and finds them again when its default port is taken', async () => {
  const directory = createTempDirectory();
  await runSample(directory);

  const otherServer = createServer();
  // If this fails, another program has the port, though it may release it before the sample starts.
  await once(otherServer.listen(DEFAULT_PORT, '127.0.0.1'), 'listening').catch(() => {});
  onTestFinished(() => void otherServer.close());
  const site = await runSample(directory);
  if (otherServer.listening) expect(site).not.toContain(`:${DEFAULT_PORT}/`);
});
