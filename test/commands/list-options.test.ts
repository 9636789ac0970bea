import { mkdtempSync, readFileSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { parse } from 'csv-parse/sync';
import { describe, expect, it } from 'vitest';
import { type CheckOptions, check } from '../../src/index.js';
import { html, redirect, reply, startSite } from '../support/http-server.js';
import { MockNetwork } from '../support/mock-network.js';

/** Writes `lines` as a list, and returns functions that check it and read its outputs. */
function createList(lines: string[]) {
  const directory = mkdtempSync(join(tmpdir(), 'linkledger-list-'));
  const [path, out] = [join(directory, 'list.csv'), join(directory, 'out')];
  writeFileSync(path, lines.join('\n'));
  return {
    path,
    out,
    run: (options: CheckOptions) => check(path, { out, ...options }).finish(),
    readCsv: (name: string): Record<string, string>[] =>
      parse(readFileSync(join(out, name)), { bom: true, columns: true }),
  };
}

describe('--expect-column', () => {
  it('classifies each redirect, counts the outcomes and lists mismatches as problems', async () => {
    const { origin } = await startSite({
      '/ok': redirect('/new', 301),
      '/no_redirect': html('Old'),
      '/wrong_target': redirect('/no_redirect', 301),
      '/target_broken': redirect('/missing', 301),
      '/temporary': redirect('/new', 302),
      '/chain': redirect('/ok', 308),
      '/unchecked': 403,
      '/new': html('New'),
    });
    const outcomes = ['ok', 'no_redirect', 'wrong_target', 'target_broken', 'temporary', 'chain', 'unchecked'];
    const rows = outcomes.map((name) => `${origin}/${name},${name === 'target_broken' ? '/missing' : `${origin}/new`}`);
    const list = createList(['url,Target', ...rows, `${origin}/new,`]);
    const { summary, failedOn } = await list.run({ expectColumn: 'target', failOn: 'redirect_mismatch' });
    expect(list.readCsv('results.csv').map((row) => row.redirect_check)).toEqual([...outcomes.slice(0, -1), '', '']);
    expect(list.readCsv('problems.csv')).toHaveLength(6);
    expect(summary.redirectChecks).toEqual(Object.fromEntries(outcomes.map((name) => [name, 1])));
    expect(failedOn).toEqual(['redirect_mismatch']);
  });

  it('refuses a missing column, and --fail-on redirect_mismatch without one', async () => {
    const list = createList(['url,target', 'http://127.0.0.1:1/,/new']);
    await expect(list.run({ expectColumn: 'new' })).rejects.toThrow('not "new". It has url, target.');
    expect(() => list.run({ failOn: 'redirect_mismatch' })).toThrow('needs --expect-column');
  });
});

describe('--track-content', () => {
  const ARTICLE = 'The survey of coastal wetlands describes how tides move sediment between marsh and estuary.';
  const createPage = (text: string, run: number) =>
    `<title>Page</title><script>token="${run}"</script><nav>Menu ${'more '.repeat(run)}</nav>` +
    `<main><p>${text}</p><p>Generated ${new Date(run * 4e9).toUTCString()} by request f3a${run}c9</p></main>`;

  it('reports replaced pages and files, also across an outage, and ignores timestamps and encodings', async () => {
    let run = 1;
    const pdfHeaders = { 'content-type': 'application/pdf' };
    const site = await startSite((request, response) => {
      const text = run === 1 ? ARTICLE : 'Claim your casino bonus and free spins now.';
      const routes = {
        '/stable': reply(200, createPage(ARTICLE, run)),
        '/spam': reply(200, createPage(text, run)),
        '/resold': run === 2 ? reply(404) : reply(200, createPage(text, run)),
        '/replaced.pdf': reply(200, `%PDF-1.4 edition ${Math.min(run, 2)}`, pdfHeaders),
        '/stable.pdf':
          run === 1
            ? reply(200, '%PDF-1.4', pdfHeaders)
            : reply(200, gzipSync('%PDF-1.4'), { ...pdfHeaders, 'content-encoding': 'gzip' }),
      };
      return (routes[request.url] ?? reply(404))(request, response);
    });
    const paths = ['/stable', '/spam', '/resold', '/replaced.pdf', '/stable.pdf'];
    const list = createList(paths.map((path) => site.origin + path));
    const checkAgain = async () => {
      await list.run({ trackContent: true, method: 'head' });
      const hashes = list.readCsv('results.csv').map((row) => row.content_hash);
      const changes = run++ === 1 ? [] : list.readCsv('changes.csv');
      return { hashes, changes: changes.map(({ change, url }) => `${change} ${url.slice(site.origin.length)}`) };
    };
    const [first, second, third] = [await checkAgain(), await checkAgain(), await checkAgain()];
    expect(first.hashes).toEqual(paths.map(() => expect.stringMatching(/^[\da-f]{32}$/)));
    expect(second.hashes[0]).toBe(first.hashes[0]);
    expect(second.changes).toEqual(['broke /resold', 'changed /replaced.pdf', 'changed /spam']);
    expect(third.changes).toEqual(['healed /resold', 'changed /resold']);
  });
});

describe('--archive', () => {
  const replyWithSnapshot = (request, response) => {
    const url = new URL(request.url, 'http://archive.test').searchParams.get('url');
    const closest = { available: true, status: '200', url: `https://archive.test/web/2020/${url}` };
    response.end(JSON.stringify({ archived_snapshots: url.endsWith('never') ? {} : { closest } }));
  };

  it('looks up only failed URLs without credentials, and resumes where it stopped', async () => {
    const site = await startSite({ '/ok': html('Page') });
    const controller = new AbortController();
    const archive = await startSite((request, response) =>
      archive.requests.length === 2 ? controller.abort(new Error('Interrupted')) : replyWithSnapshot(request, response),
    );
    const urls = ['/gone', '/never', '/ok'].map((path) => site.origin + path);
    const list = createList([...urls, `${site.origin.replace('//', '//ann:secret@')}/account`]);
    await expect(list.run({ archiveApi: archive.origin, signal: controller.signal })).rejects.toThrow('Interrupted');
    const emittedRows = [];
    for await (const row of check(list.path, { out: list.out, archiveApi: archive.origin })) emittedRows.push(row);
    const archiveUrl = `https://archive.test/web/2020/${urls[0]}`;
    expect(list.readCsv('results.csv').map((row) => row.archive_url)).toEqual([archiveUrl, '', '', '']);
    expect(emittedRows.map((row) => row.archiveUrl)).toEqual([undefined, archiveUrl, '', '']);
    expect(archive.requests).toHaveLength(3);
  });

  it('changes no verdict and stops asking if the archive fails', async () => {
    const site = await startSite({});
    const archive = await startSite({ '*': html('Maintenance') });
    const list = createList([1, 2, 3, 4, 5].map((id) => `${site.origin}/${id}`));
    const notices = [];
    const { summary } = await list.run({ archiveApi: archive.origin, onNotice: (notice) => notices.push(notice) });
    expect(summary.verdicts.broken).toBe(5);
    expect(archive.requests).toHaveLength(3);
    expect(notices.at(-1)).toContain('The archive lookup failed for 5 URLs.');
  });

  it('finishes the run if the archive refuses connections', async () => {
    const network = new MockNetwork();
    network.open('https://archive.org', 'ECONNREFUSED');
    await network.site('https://example.org', {});
    await network.expectVerdicts({ 'https://example.org/a': 'broken http_error' }, { archive: true });
    expect(network.notices.at(-1)).toBe('The archive lookup failed for 1 URL. archive.org refuses connections.');
  });

  it('tells the Internet Archive about public hosts only', async () => {
    const network = new MockNetwork();
    const archive = await network.site('https://archive.org', replyWithSnapshot);
    await network.site('https://example.org', {});
    await network.site('https://wiki.corp', {});
    const rows = await network.check(['https://example.org/a', 'https://wiki.corp/a'], { archive: true });
    expect(rows.map((row) => row.archiveUrl)).toEqual(['https://archive.test/web/2020/https://example.org/a', '']);
    expect(archive.requests).toHaveLength(1);
  });
});
