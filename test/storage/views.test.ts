import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { check } from '../../src/index.js';
import { readLedger } from '../../src/storage/ledger.js';
import { crawlSite, createLinksHtml, createPageHtml, redirectPermanently } from '../exporters/crawl-fixture.js';
import { redirect, startSite } from '../support/http-server.js';
import { createTempDirectory, readCsv } from '../support/program.js';

const SQL_DOCS = readFileSync(new URL('../../docs/sql.md', import.meta.url), 'utf8');

const SITE = {
  '/': createPageHtml('Home', createLinksHtml('/about.html#team', '/gone', '/old')),
  '/about.html': createPageHtml('About', createLinksHtml('/gone', '/deep', '#top')),
  '/deep': createPageHtml('Deep', createLinksHtml('/about.html')),
  '/old': redirectPermanently('/about.html'),
};

function openTestLedger(directory) {
  const db = readLedger(directory);
  onTestFinished(() => void db.close());
  return db;
}

/** Runs the queries under `heading` in docs/sql.md, and returns the rows of each as lines. */
function runDocumentedQueries(heading, directory, origin) {
  const section = SQL_DOCS.split('\n## ').find((text) => text.startsWith(heading));
  const db = openTestLedger(directory);
  return section.match(/(?<=```sql\n)[^`]+/g).map((query) => {
    const rows = db.prepare(query.replace('https://example.com', origin)).raw().all();
    return rows.map((row) => row.join(' ').replaceAll(origin, ''));
  });
}

async function checkTwice() {
  const routes = {
    '/ok': createPageHtml('Fine'),
    '/old': redirectPermanently('/ok'),
    '/away': redirect('/ok'),
    '/healed': 404,
  };
  const { origin } = await startSite(routes);
  const [list, out] = [join(createTempDirectory(), 'links.csv'), createTempDirectory()];
  const rows = ['ok', 'old', 'away', 'healed', 'gone'].map((name) => `${name},${origin}/${name}\n`);
  writeFileSync(list, `id,url\n${rows.join('')}`);
  await check(list, { out }).finish();
  routes['/healed'] = createPageHtml('Back');
  await check(list, { out }).finish();
  return { origin, folder: out };
}

test('the documented queries on a list return the expected rows', async () => {
  const { origin, folder: directory } = await checkTwice();
  expect(runDocumentedQueries('Lists', directory, origin)).toEqual([
    ['gone /gone http_error 404'],
    [expect.stringMatching(/^127\.0\.0\.1\S* 5 1$/)],
    ['/old /ok'],
    [expect.stringMatching(/^\/gone 2 \d{4}-/)],
  ]);
});

test('the documented queries on history return the expected rows', async () => {
  const { origin, folder: directory } = await checkTwice();
  expect(runDocumentedQueries('History', directory, origin)).toEqual([
    [expect.stringMatching(/^\/gone broken \d{4}-\S+ $/)],
    ['1 0 0', '2 0 1'],
    ['/healed 1'],
  ]);
});

test('the documented queries on a crawl return the expected rows', async () => {
  const { site, folder: directory } = await crawlSite(SITE);
  expect(runDocumentedQueries('Crawls', directory, site.origin)).toEqual([
    ['/gone http_error 2'],
    ['/', '/deep'],
    ['/about.html team Link ok', '/gone  Link broken', '/old  Link ok'],
    ['/deep 2 1', '/old 1 1', '/about.html 1 2', '/ 0 0'],
    ['missing_h1 3', 'thin_content 3', 'link_to_redirect 1', 'missing_anchor 1'],
  ]);
});

test('docs/sql.md lists every view with its columns', async () => {
  const db = openTestLedger((await crawlSite(SITE)).folder);
  const extractNames = (text) => text.match(/(?<=`)\w+(?=`)/g);
  const result = /^The result is[^.]+/m.exec(SQL_DOCS)[0];
  const documented = SQL_DOCS.match(/^\| `.*/gm).map((line) => extractNames(line.replace('the result', result)));
  const views = db.prepare("SELECT name FROM sqlite_schema WHERE type = 'view'").pluck().all();
  const getColumns = (view) => db.pragma(`table_info(${view})`).map(({ name }) => name);
  expect(views.map((view) => [view, ...getColumns(view)])).toEqual(
    documented.map(([view, ...rest]) => [view, 'run', ...rest]),
  );
});

test.each([
  ['list_results', 'results.csv', checkTwice],
  ['run_changes', 'changes.csv', checkTwice],
  ['crawl_results', 'results.csv', () => crawlSite(SITE)],
  ['broken_links', 'broken-links.csv', () => crawlSite(SITE)],
  ['crawl_issues', 'issues.csv', () => crawlSite(SITE)],
])('%s agrees with %s', async (view, file, run) => {
  const { folder: directory } = await run();
  const csvRows = readCsv(directory, file);
  const rows = openTestLedger(directory).prepare(`SELECT v.* FROM ${view} v JOIN latest_run USING (run)`).all();
  const sharedColumns = Object.keys(csvRows[0]).filter((name) => name in rows[0]);
  const toLines = (objects) =>
    objects.map((row) => sharedColumns.map((name) => ({ true: 1, false: 0 })[row[name]] ?? row[name]).join('|')).sort();
  expect(toLines(rows)).toEqual(toLines(csvRows));
});
