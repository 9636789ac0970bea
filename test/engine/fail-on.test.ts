import { readFileSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { load } from 'cheerio';
import { expect, test } from 'vitest';
import { check, findOrphans } from '../../src/index.js';
import { crawlSite, createLinksHtml, createPageHtml } from '../exporters/crawl-fixture.js';
import { writeTree } from '../support/file-tree.js';
import { startSite } from '../support/http-server.js';
import { createTempDirectory } from '../support/program.js';

/** Returns `[classname, message]` of each failure, after checking the declared counts. */
function parseFailures(xml) {
  const $ = load(xml, { xml: true });
  expect($('testsuites').attr()).toMatchObject({
    tests: `${$('testcase').length}`,
    failures: `${$('failure').length}`,
  });
  return $('failure')
    .toArray()
    .map((failure) => [$(failure).parent().attr('classname'), failure.attribs.message]);
}

const SITE = {
  '/': createPageHtml('Home', createLinksHtml('/guide#absent', '/members')),
  '/guide': createPageHtml('Guide', '<img src="/guide">'),
  '/members': 401,
};

test.each([
  ['missing_anchor', [['/', 'missing_anchor']]],
  ['missing_alt', [['/guide', 'missing_alt']]],
  ['incomplete', [['/members', 'incomplete']]],
  ['unverified', [['/', 'unverified: login_required']]],
  ['mixed_content', []],
])('junit.xml has a failure for exactly what meets --fail-on %s', async (failOn, expected) => {
  const { read, failedOn } = await crawlSite(SITE, { failOn, format: 'junit' });
  expect(parseFailures(read('junit.xml'))).toEqual(expected);
  expect(failedOn).toEqual(expected.length > 0 ? [failOn] : []);
});

test('a 404 page does not meet --fail-on incomplete, and check rejects that condition', async () => {
  expect(
    (await crawlSite({ '/': createPageHtml('Home', createLinksHtml('/gone')) }, { failOn: 'incomplete' })).failedOn,
  ).toEqual([]);
  await expect(check([], { failOn: 'incomplete' }).finish()).rejects.toThrow('is for crawl and orphans');
});

test('--fail-on invalid is met by a row that is not a URL', async () => {
  expect((await check(['not a url'], { failOn: 'invalid' }).finish()).failedOn).toEqual(['invalid']);
});

test('junit.xml has a failure for each orphan that meets --fail-on orphans', async () => {
  const site = await startSite({ '/': createPageHtml('Home') });
  const files = writeTree({ 'index.html': createPageHtml('Home'), 'unused.png': 'image' });
  for (const name of ['index.html', 'unused.png']) utimesSync(join(files, name), 1e9, 1e9);
  const out = createTempDirectory();
  const { failedOn } = await findOrphans(site.origin, { files, out, failOn: 'orphans', format: 'junit' }).finish();
  expect(failedOn).toEqual(['orphans']);
  expect(parseFailures(readFileSync(join(out, 'junit.xml'), 'utf8'))).toEqual([['unused.png', 'orphans']]);
});

test('broken-links.csv and junit.xml have each distinct link text of a page once', async () => {
  const body = ['Prices', 'Buy now', 'Prices'].map((text) => `<a href="/gone">${text}</a>`).join('');
  const { rows, read, summary } = await crawlSite({ '/': createPageHtml('Home', body) }, { format: 'junit' });
  expect(rows('broken-links.csv').map(({ text }) => text)).toEqual(['Prices', 'Buy now']);
  expect(summary.crawl.brokenLinks).toBe(2);
  expect(load(read('junit.xml'), { xml: true })('failure').text().split('\n').slice(1)).toEqual([
    'Linked from / ("Prices")',
    'Linked from / ("Buy now")',
  ]);
});
