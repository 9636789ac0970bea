import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { check } from '../../dist/index.js';
import { startApi, startBlockingSite, waitUntil } from '../server/api-client.js';
import { html, redirect, startSite } from '../support/http-server.js';
import { createTempDirectory, readCsv, runProgram, startProgram } from '../support/program.js';
import { createWorkbook, readSheetXml } from '../support/workbooks.js';

function writeList(fileName: string, content: string | Buffer) {
  const directory = createTempDirectory();
  writeFileSync(join(directory, fileName), content);
  return { path: join(directory, fileName), out: join(directory, 'out') };
}

const selectCells = (rows: Record<string, string>[], ...columns: string[]) =>
  rows.map((row) => columns.map((column) => row[column]));

describe('a list with several URLs in a row', () => {
  it('repeats the result columns, gives a cell its worst result, and lists each URL in links.csv', async () => {
    const { origin } = await startSite({ '/ok': html('OK') });
    const [ok, gone] = [`${origin}/ok`, `${origin}/gone`];
    const { path, out } = writeList(
      'list.csv',
      `id,Site,Docs,notes\n1,${ok},${ok}|${gone},none\n2,${ok},,See ${ok}.\n`,
    );
    const rows = [];
    for await (const row of check(path, { out, urlColumn: 'all' })) rows.push([row.position, row.column, row.verdict]);

    expect(rows.sort().map(String)).toEqual(['1,Docs,broken', '1,Docs,ok', '1,Site,ok', '2,Site,ok', '2,notes,ok']);
    expect(selectCells(readCsv(out, 'results.csv'), 'Site_verdict', 'Docs_verdict', 'notes_verdict')).toEqual([
      ['ok', 'broken', ''],
      ['ok', '', 'ok'],
    ]);
    expect(readCsv(out, 'problems.csv')).toMatchObject([{ id: '1', Docs_detail: expect.stringContaining(gone) }]);
    expect(readCsv(out, 'links.csv')[2]).toMatchObject({ row: '2', column: 'Docs', url: gone, status: '404' });
    expect(JSON.parse(readFileSync(join(out, 'summary.json'), 'utf8'))).toMatchObject({ rows: 2, links: 5 });
  });

  it('keeps the cells of a row with many URLs', async () => {
    const { origin } = await startSite({ '*': html('OK') });
    const urls = Array.from({ length: 25 }, (_, index) => `${origin}/${index}`);
    const { path, out } = writeList('list.csv', `id,url\nfirst,"${urls.join('\n')}"\nsecond,${urls[0]}\n`);
    const ids = [];
    for await (const { id } of check(path, { out })) ids.push(id);
    expect(ids.sort()).toEqual([...urls.map(() => 'first'), 'second']);
    expect(readCsv(out, 'links.csv').map(({ url }) => url)).toEqual([...urls, urls[0]]);
  });
});

describe('a workbook', () => {
  it('resumes after a kill, and is exported from the ledger alone', async () => {
    const site = await startBlockingSite();
    const sheets = {
      First: [['Title'], [], ['id', 'url'], ['007', { text: 'Open', link: `${site.origin}/fast` }]],
      Second: [['url'], [`${site.origin}/blocked`]],
    };
    const { path, out } = writeList('book.xlsx', createWorkbook(sheets));
    const { child, ended } = startProgram(['check', path, '--out', out]);
    await waitUntil(async () => expect((await runProgram(['status', out])).stdout).toContain('1 ok'));
    child.kill('SIGKILL');
    await ended;
    site.unblock();
    expect((await runProgram(['check', path, '--out', out])).code).toBe(0);
    expect(site.count('/fast')).toBe(1);

    rmSync(path);
    rmSync(join(out, 'results.xlsx'));
    await runProgram(['export', out]);
    const xmlBySheet = readSheetXml(readFileSync(join(out, 'results.xlsx')));
    expect(Object.keys(xmlBySheet)).toEqual(['First', 'Second', 'Summary']);
    expect(xmlBySheet.First).toMatch(/<pane ySplit="3".*"A4" t="inlineStr"><is><t>007<.*>Open<.*<hyperlink ref="B4"/);
    expect(selectCells(readCsv(out, 'results.csv'), 'sheet', 'id', 'verdict')).toEqual([
      ['First', '007', 'ok'],
      ['Second', '', 'ok'],
    ]);
    expect(existsSync(join(out, 'links.csv'))).toBe(false);
  });

  it('is a redirect map with --expect-column', async () => {
    const { origin } = await startSite({ '/old': redirect('/new', 301), '/new': html('New') });
    const rows = ['/new', '/other'].map((target) => [`${origin}/old`, { text: 'Target', link: origin + target }]);
    const { path, out } = writeList('map.xlsx', createWorkbook({ Map: [['old_url', 'new_url'], ...rows] }));
    await check(path, { out, expectColumn: 'new_url' }).finish();
    expect(selectCells(readCsv(out, 'results.csv'), 'redirect_check').flat()).toEqual(['ok', 'wrong_target']);
    expect(readCsv(out, 'problems.csv')).toHaveLength(1);
  });

  it('can be uploaded to the API', async () => {
    const { origin } = await startSite({ '/': html('OK') });
    const api = await startApi();
    const body = createWorkbook({ One: [['url'], [`${origin}/gone`]], Two: [['url'], [origin]] });
    const headers = { 'content-type': 'application/octet-stream' };
    const { json: job } = await api.sendRequest('POST', '/api/jobs?name=book.xlsx&sheet=Two', body, headers);
    await waitUntil(() => expect(existsSync(join(api.outputRoot, job.id, 'summary.json'))).toBe(true));
    expect(readCsv(api.outputRoot, job.id, 'results.csv')).toMatchObject([{ sheet: 'Two', verdict: 'ok' }]);
    expect(existsSync(join(api.outputRoot, job.id, 'results.xlsx'))).toBe(true);
  });
});

it('a crawl with --format xlsx gets a sheet for each CSV file, in which a title is not a formula', async () => {
  const { origin } = await startSite({ '/': html('=1+1', '/gone') });
  const out = createTempDirectory();
  await runProgram(['crawl', origin, '--out', out, '--format', 'xlsx']);
  const xmlBySheet = readSheetXml(readFileSync(join(out, 'results.xlsx')));
  expect(Object.keys(xmlBySheet)).toEqual(['results', 'problems', 'broken-links', 'issues', 'Summary']);
  expect(xmlBySheet.results).toContain('<t>=1+1</t>');
  expect(xmlBySheet['broken-links']).toContain('<v>404</v>');
});
