import { expect, test } from 'vitest';
import { crawl, RunError } from '../../src/index.js';
import { html, reply, startSite } from '../support/http-server.js';
import { createTempDirectory } from '../support/program.js';

test("the iterator yields every checked URL, with a body only for the site's own pages", async () => {
  const externalSite = await startSite({ '/x': html('Other', '/more') });
  const site = await startSite({
    '/': html('Home', '/gone', '/latin', '/logout', `${externalSite.origin}/x`),
    '/latin': reply(200, Buffer.from('<p>caf\xe9', 'latin1'), { 'content-type': 'text/html; charset=iso-8859-1' }),
  });
  const run = crawl(site.origin, { failOn: 'broken' });
  const pages = {};
  for await (const page of run) pages[new URL(page.url).pathname] = page;

  expect(Object.keys(pages).sort()).toEqual(['/', '/gone', '/latin', '/x']);
  expect(pages['/gone']).toMatchObject({ verdict: 'broken', status: 404, internal: true, body: '', links: [] });
  expect(pages['/x']).toMatchObject({ title: 'Other', internal: false, body: '', links: [] });
  expect(pages['/latin'].$('p').text()).toBe('café');
  expect(await run.finish()).toMatchObject({ folder: undefined, failedOn: ['broken'], summary: { rows: 5 } });
});

test('a failed start URL is yielded, and then the iterator throws', async () => {
  const site = await startSite({ '/': 404 });
  const statuses = [];
  const iterateCrawl = async () => {
    for await (const { status } of crawl(site.origin)) statuses.push(status);
  };
  await expect(iterateCrawl()).rejects.toThrow(RunError);
  expect(statuses).toEqual([404]);
});

test('a crawl whose iteration was ended early resumes from its output directory', async () => {
  const paths = Array.from({ length: 100 }, (_, index) => `/${index}`);
  const site = await startSite({ '/': html('Home', ...paths), '*': html('Page') });
  const out = createTempDirectory();
  for await (const { title } of crawl(site.origin, { out })) if (title === 'Page') break;

  expect((await crawl(site.origin, { out }).finish()).summary).toMatchObject({ run: 1, verdicts: { ok: 101 } });
  expect(site.count('/')).toBe(1);
});
