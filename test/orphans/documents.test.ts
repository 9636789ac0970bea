import { truncateSync } from 'node:fs';
import { expect, it } from 'vitest';
import { createPdf, readFixture } from '../support/documents.js';
import { html, reply } from '../support/http-server.js';
import { findSiteOrphans, publish } from '../support/published-site.js';

const UNLINKED_FILES = { 'files/a.xlsx': 'a', 'files/b.zip': 'b', 'old.css': 'p{}' };

function publishReport(report: Buffer | string, routes = {}) {
  return publish({ 'index.html': html('Home', 'report.pdf'), 'report.pdf': report, ...UNLINKED_FILES }, routes);
}

it('counts a link in a document as a use', async () => {
  const { sure, unsure } = await findSiteOrphans(await publishReport(createPdf('files/a.xlsx')));
  expect({ sure, unsure }).toEqual({ sure: ['files/b.zip', 'old.css'], unsure: [] });
});

it('reads from the source a document that robots.txt keeps from the crawl', async () => {
  const robots = reply(200, 'User-agent: *\nDisallow: /*.pdf', { 'content-type': 'text/plain' });
  const site = await publishReport(createPdf('files/a.xlsx'), { '/robots.txt': robots });
  expect(await findSiteOrphans(site, { obeyRobots: true })).toMatchObject({
    sure: ['files/b.zip', 'old.css'],
    unsure: ['files/a.xlsx'],
  });
});

it('makes a file unsure whose name is only printed in a document', async () => {
  const site = await publish({
    'index.html': html('Home', 'a.odt'),
    'a.odt': readFixture('links.odt'),
    'printed.zip': 'a',
  });
  expect((await findSiteOrphans(site, { external: false })).unsure).toEqual(['printed.zip']);
});

it.each([
  ['encrypted', readFixture('encrypted.pdf'), undefined],
  ['over 64 MiB', createPdf(), 65 * 2 ** 20],
])('makes unsure what a document that is %s could link to', async (cause, report, size) => {
  const site = await publishReport(report);
  if (size) truncateSync(`${site.root}/report.pdf`, size);
  const { sure, unsure, why } = await findSiteOrphans(site);
  expect({ sure, unsure }).toEqual({ sure: ['old.css'], unsure: ['files/a.xlsx', 'files/b.zip'] });
  expect(why['files/a.xlsx']).toMatch(new RegExp(`^report.pdf may link to it. .*${cause}`));
});

it('takes no evidence from a file that only has the extension of a document', async () => {
  const { sure } = await findSiteOrphans(await publishReport('See files/a.xlsx'));
  expect(sure).toEqual(Object.keys(UNLINKED_FILES));
});
