import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { load } from 'cheerio';
import { describe, expect, it, vi } from 'vitest';
import { startFileListing } from '../../src/commands/files.js';
import { startOrphanSearch } from '../../src/commands/orphans.js';
import { formatFileLines } from '../../src/exporters/summary-text.js';
import { listFiles, UsageError } from '../../src/index.js';
import { PASSWORD } from '../support/file-server.js';
import { startFtpServer } from '../support/ftp-server.js';
import { html, redirect, startSite } from '../support/http-server.js';
import { createTempDirectory, readCsv, runProgram, startProgram } from '../support/program.js';
import { findSiteOrphans, publish } from '../support/published-site.js';
import { startSftpServer } from '../support/sftp-server.js';

const TREE = {
  'index.html': html('Home', 'a/used.pdf'),
  'a/used.pdf': 'x',
  'a/old <1>.pdf': '12345',
  'b/mail.php': `<?php $password = 'hunter2.pdf'; readfile('form.txt');`,
  'c/form.txt': 'x',
};

async function publishOverFtp(tree, options) {
  const site = await publish(tree);
  const ftp = await startFtpServer(site.root, options);
  return { site, ftp, out: createTempDirectory() };
}

describe('the orphans command', () => {
  it('writes its lists in every format, with no secret in any', async () => {
    const { site, ftp, out } = await publishOverFtp(TREE);
    const flags = ['--out', out, '--format', 'xml,json', '--fail-on', 'orphans'];
    const { code, stderr } = await runProgram(['orphans', site.origin, '--files', ftp.address, ...flags]);
    expect(stderr).toMatch(
      /5 files \(\d+ B\) in 4 directories\.\n1 orphan could free 5 B:\n {2}1 +5 B {2}a\/\n2 files are unsure/,
    );
    expect(code).toBe(1);
    expect(readCsv(out, 'orphans.csv')).toMatchObject([
      { path: 'a/old <1>.pdf', url: `${site.origin}/a/old%20%3C1%3E.pdf`, size: '5', certainty: 'orphan' },
      { path: 'b/mail.php', certainty: 'unsure', why: 'It is server-side code.' },
      { path: 'c/form.txt', certainty: 'unsure', why: 'Its name is in b/mail.php' },
    ]);
    expect(readCsv(out, 'files.csv').map(({ path }) => path)).toEqual(Object.keys(TREE).sort());

    const json = JSON.parse(readFileSync(`${out}/orphans.json`, 'utf8'));
    expect(json.totals).toMatchObject({ orphans: { count: 1, bytes: 5, unsure_count: 2 }, files: { count: 5 } });
    expect([json.orphans.length, json.files.length, json.pages]).toMatchObject([3, 5, [{ title: 'Home', depth: 0 }]]);
    const $ = load(readFileSync(`${out}/orphans.xml`), { xml: true });
    expect($('orphans[count=1] file').attr('path')).toBe('a/old <1>.pdf');
    expect($('setting[name=files]').text()).toBe(json.settings.files);
    expect(json.settings.files).toMatch(/^ftp:\/\/[^:]+@127/);

    const allOutput = stderr + readdirSync(out).map((name) => readFileSync(`${out}/${name}`));
    for (const secret of [PASSWORD, encodeURIComponent(PASSWORD), 'hunter2']) expect(allOutput).not.toContain(secret);
  });

  it('rejects a wrong password before any request to the site', async () => {
    const { site, ftp, out } = await publishOverFtp(TREE);
    const source = ftp.address.replace(/:[^:@]*@/, '@');
    const env = { LINKLEDGER_FILES_PASSWORD: 'wrong' };
    const { code, stderr } = await runProgram(['orphans', site.origin, '--files', source, '--out', out], { env });
    expect([code, stderr]).toEqual([2, expect.stringContaining('refused the login')]);
    expect(site.requests).toEqual([]);
  });

  it('resumes after a kill, and lists no completed directory again', async () => {
    let isStalled = true;
    const script = (line) => isStalled && /^CWD .*\/c$/.test(line);
    const { site, ftp, out } = await publishOverFtp(TREE, { script });
    const args = ['orphans', site.origin, '--files', ftp.address, '--out', out];
    const first = startProgram(args);
    const getStatus = async () => (await runProgram(['status', out])).stdout;
    await vi.waitFor(async () => expect(await getStatus()).toContain('4 directories, 1 of them'), { timeout: 14_000 });
    first.child.kill('SIGKILL');
    await first.ended;
    await runProgram(['export', out]);
    expect(readCsv(out, 'orphans.csv')).toEqual([]);

    isStalled = false;
    ftp.commands.length = 0;
    expect((await runProgram(args)).stderr).toContain('Resuming run 1.');
    expect(ftp.commands.filter((line) => /^CWD .*\/a$/.test(line))).toEqual([]);
    expect(readCsv(out, 'orphans.csv').map(({ certainty }) => certainty)).toEqual(['orphan', 'unsure', 'unsure']);
  });

  it('excludes its output directory if that is inside the source', async () => {
    const site = await publish(TREE);
    for (const _ of ['first run', 'second run'])
      await runProgram(['orphans', site.origin, '--files', '.'], { cwd: site.root });
    const out = `${site.root}/output/${readdirSync(`${site.root}/output`)}`;
    expect(readCsv(out, 'files.csv')).toHaveLength(5);
    expect(readCsv(out, 'orphans.csv')[0].certainty).toBe('orphan');
  });

  it('marks every file unsure, and fails, when the start page cannot be crawled', async () => {
    const site = await publish(TREE, { '/': 404 });
    const out = createTempDirectory();
    expect((await runProgram(['orphans', site.origin, '--files', site.root, '--out', out])).code).toBe(3);
    expect(new Set(readCsv(out, 'orphans.csv').map(({ certainty }) => certainty))).toEqual(new Set(['unsure']));
  });
});

describe('findOrphans', () => {
  it('reads code over SFTP, with the password from askPassword', async () => {
    const site = await publish(TREE);
    const sftp = await startSftpServer(site.root);
    const files = sftp.address.replace(/:[^:@]*@/, '@');
    const options = { files, knownHosts: sftp.options.knownHostsFile, askPassword: async () => PASSWORD };
    expect(await findSiteOrphans(site, options)).toMatchObject({
      sure: ['a/old <1>.pdf'],
      unsure: ['b/mail.php', 'c/form.txt'],
    });
  });

  it('reports a directory that cannot be listed, or whose listing is truncated', async () => {
    const script = (line, session) => {
      if (/^CWD .*\/c$/.test(line)) return session.reply('550 Permission denied.');
      const isTruncated = line.startsWith('LIST') && session.directory.endsWith('/a');
      return (
        isTruncated && session.send('-rw-r--r-- 1 u g 5 Jan 02 2024 z.pdf\r\n', '226 Output truncated to 1 matches')
      );
    };
    const { site, ftp } = await publishOverFtp(TREE, { script });
    const { summary, why } = await findSiteOrphans(site, { files: ftp.address });
    expect(summary.files.faults.map(({ folder }) => folder)).toEqual(['a', 'c']);
    expect(why['a/z.pdf']).toBe('Its directory could not be listed completely.');
  });

  it('reads a file again if the download is shorter than its listed size', async () => {
    let downloadCount = 0;
    const script = (line, session) => /^RETR .*php/.test(line) && downloadCount++ === 0 && session.send('<?p');
    const { site, ftp } = await publishOverFtp(TREE, { script });
    expect((await findSiteOrphans(site, { files: ftp.address })).unsure).toContain('c/form.txt');
  });

  it('marks every file unsure when server-side code cannot be read', async () => {
    const script = (line, session) => /^RETR .*php/.test(line) && session.reply('550 Permission denied.');
    const { site, ftp } = await publishOverFtp(TREE, { script });
    const { sure, summary } = await findSiteOrphans(site, { files: ftp.address });
    expect(sure).toEqual([]);
    expect(summary.orphans.doubts[0]).toContain('b/mail.php');
  });

  it('marks a directory unsure if it may be an alias of a used one', async () => {
    const tree = { 'index.html': html('Home', 'now/a.pdf'), 'now/a.pdf': 'x', 'v2/a.pdf': 'x' };
    const script = (line, session) =>
      line.startsWith('LIST') &&
      /(now|v2)$/.test(session.directory) &&
      session.send('-rw-r--r-- 1 u g 1 Jan 02 2024 a.pdf\r\n', '226 Done.');
    const { site, ftp } = await publishOverFtp(tree, { script });
    expect((await findSiteOrphans(site, { files: ftp.address })).why['v2/a.pdf']).toContain(
      'now/a.pdf under another name',
    );
  });

  it('uses the current files and pages in a second run', async () => {
    const site = await publish(TREE);
    const out = createTempDirectory();
    await findSiteOrphans(site, { out });
    writeFileSync(`${site.root}/index.html`, html('Home', 'a/old%20%3C1%3E.pdf'));
    expect((await findSiteOrphans(site, { out })).sure).toEqual(['a/used.pdf']);
  });

  it('treats the www variant of the host as the site', async () => {
    const site = await publish(
      { 'index.html': '', 'a.pdf': 'x', 'b.pdf': 'x' },
      {
        '/': (request, response) => response.end(html('Home', `http://www.${request.headers.host}/a.pdf`)),
      },
    );
    const names = { resolve: async () => ['127.0.0.1'], hasResponded: true, close() {} };
    const rows = [];
    for await (const row of startOrphanSearch(
      `http://site.test:${site.port}/`,
      { files: site.root },
      { resolver: names },
    ))
      rows.push(row);
    expect(rows).toMatchObject([{ path: 'b.pdf', certainty: 'orphan' }]);
  });

  it("yields the sitemap's pages that no link reaches, under any spelling, when there is no source", async () => {
    const listed = ['/', '/a/', '/lone', '/moved', '/gone'];
    const site = await startSite({
      '/': html('Home', '/a/index.html'),
      '/a/': html('A'),
      '/a/index.html': html('A'),
      '/lone': html('Lone'),
      '/moved': redirect('/', 301),
      '/sitemap.xml': (request, response) =>
        response.end(
          `<urlset>${listed.map((path) => `<url><loc>http://${request.headers.host}${path}</loc></url>`)}</urlset>`,
        ),
    });
    const { rows, failedOn, summary } = await findSiteOrphans(site, { failOn: 'orphans' });
    expect(formatFileLines(summary)).toContain('The sitemap lists 1 unlinked page.');
    expect(rows).toMatchObject([{ path: 'lone', url: `${site.origin}/lone`, why: 'Only the sitemap lists it.' }]);
    expect(failedOn).toEqual(['orphans']);
  });

  it('reports when there is neither a source nor a sitemap', async () => {
    const { summary } = await findSiteOrphans(await startSite({ '/': html('Home') }));
    expect(summary.orphans.doubts).toEqual([expect.stringContaining('no sitemap')]);
  });

  it.each([
    [{ map: '/a=missing' }, 'not a directory of'],
    [{ map: '/a=/' }, 'holds the source'],
    [{ map: '/a=ftp://me:secret@host.test/' }, /^--map needs (?!.*secret)/],
    [{ keepList: '/no/such/list' }, '--keep-list'],
  ])('rejects %j', async (options, message) => {
    await expect(findSiteOrphans(await publish(TREE), options)).rejects.toThrow(message);
  });
});

describe('with a restrictive AccessPolicy', () => {
  const runEnvironment = {
    denyFileSystem: true,
    denyPrivateIp: true,
    resolver: { resolve: async () => [], close() {} },
  };

  it.each([
    ['.', {}, 'A local directory is not allowed'],
    ['ftp://files.test/', { keyFile: 'key' }, '--key-file names a file'],
    ['ftp://files.test/', { knownHosts: 'hosts' }, '--known-hosts names a file'],
  ])('%s with %j is rejected', async (source, options, message) => {
    await expect(async () => startFileListing(source, options, runEnvironment).finish()).rejects.toThrow(message);
    await expect(async () =>
      startOrphanSearch('site.test', { files: source, ...options }, runEnvironment).finish(),
    ).rejects.toThrow(message);
  });

  it('a source on a private IP address is never connected to', async () => {
    const { ftp } = await publishOverFtp(TREE);
    const names = { resolve: async () => ['127.0.0.1'], close() {} };
    await expect(startFileListing(ftp.address, {}, { denyPrivateIp: true, resolver: names }).finish()).rejects.toThrow(
      UsageError,
    );
    expect(ftp.commands).toEqual([]);
  });
});

describe('the files command', () => {
  it('lists a source alone, with URLs', async () => {
    const { ftp, out } = await publishOverFtp(TREE);
    const flags = [
      '--base-url',
      'https://site.test/x',
      '--ignore-dirs',
      'b',
      '--ignore-types',
      'txt,html',
      '--format',
      'json',
    ];
    const { code, stderr } = await runProgram(['files', ftp.address, '--out', out, ...flags]);
    expect([code, stderr]).toEqual([
      0,
      expect.stringMatching(/^.* password is sent unencrypted\.\n2 files \(6 B\) in 3 directories\.\n/),
    ]);
    expect(readCsv(out, 'files.csv').map(({ url }) => url)).toEqual([
      'https://site.test/x/a/old%20%3C1%3E.pdf',
      'https://site.test/x/a/used.pdf',
    ]);
    expect(JSON.parse(readFileSync(`${out}/files.json`, 'utf8')).files).toHaveLength(2);
    expect(existsSync(`${out}/results.json`)).toBe(false);
  });

  it('yields the same rows in the library', async () => {
    const rows = [];
    for await (const row of listFiles((await publish({ 'a.txt': 'abc' })).root)) rows.push(row);
    expect(rows).toEqual([{ path: 'a.txt', url: '', size: 3, modified: expect.stringMatching(/^\d{4}-.*Z$/) }]);
  });
});
