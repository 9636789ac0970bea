import { readFileSync, writeFileSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import { describe, expect, it } from 'vitest';
import { html } from '../support/http-server.js';
import { createTempDirectory, readCsv, runProgram } from '../support/program.js';
import { findSiteOrphans, publish } from '../support/published-site.js';

function formatLine(target: string, { status = 200, userAgent = 'Firefox/130', day = '05' } = {}): string {
  return `192.0.2.1 - - [${day}/Mar/2024:10:20:30 +0000] "GET ${target} HTTP/1.1" ${status} 5 "-" "${userAgent}"\n`;
}

function writeLog(content: string | Buffer): string {
  const path = `${createTempDirectory()}/access.log`;
  writeFileSync(path, content);
  return path;
}

function publishFiles(paths: string[], routes = {}) {
  return publish({ 'index.html': html('Home'), ...Object.fromEntries(paths.map((path) => [path, 'x'])) }, routes);
}

describe('--access-log', () => {
  it('counts successful requests by anyone but linkledger, and states the period', async () => {
    const site = await publishFiles(['used.zip', 'bot.zip', 'own.zip', 'denied.zip']);
    const current = writeLog(
      formatLine('/used.zip?v=2', { status: 304, day: '09' }) +
        formatLine('/bot.zip', { userAgent: 'Mozilla/5.0 (compatible; Googlebot/2.1)' }) +
        formatLine('/own.zip', { userAgent: 'Mozilla/5.0 (compatible; linkledger/0.1.0)' }) +
        formatLine('/denied.zip', { status: 403 }) +
        'not a request\n',
    );
    const rotated = writeLog(gzipSync(formatLine('/used.zip', { status: 206, day: '01' })));
    const out = createTempDirectory();
    const args = ['orphans', '--access-log', current, rotated, site.origin, '--files', site.root, '--out', out];
    const { code, stderr } = await runProgram(args);
    expect([code, stderr]).toEqual([0, expect.stringContaining('cover 2024-03-01 to 2024-03-09: 5 requests')]);
    expect(readCsv(out, 'orphans.csv')).toMatchObject([
      { path: 'denied.zip', certainty: 'orphan' },
      { path: 'own.zip', certainty: 'orphan' },
      { path: 'bot.zip', certainty: 'unsure', why: expect.stringContaining('search bots') },
    ]);
    expect(readCsv(out, 'files.csv').slice(-2)).toMatchObject([
      { path: 'own.zip', hits: '0', last_hit: '' },
      { path: 'used.zip', hits: '2', last_hit: expect.stringMatching(/^2024-03-09T10:20:30/) },
    ]);
    const summary = JSON.parse(readFileSync(`${out}/summary.json`, 'utf8'));
    expect(summary.orphans.access_log).toMatchObject({ requests: 5, unreadable_lines: 1, requested_files: 2 });
  });

  it('matches a path in each spelling that servers log', async () => {
    const site = await publishFiles(['ü.zip', 'é.zip', 'a b.zip', 'c d.zip', 'e#f.zip', 'g/h.zip', 'unused.zip']);
    const targets = ['/ü.zip', String.raw`/\xC3\xA9.zip`, '/a+b.zip', '/c%2520d.zip', '/e%23f.zip', '//x/../g//h.zip'];
    const accessLog = writeLog(targets.map((target) => formatLine(target)).join(''));
    expect(await findSiteOrphans(site, { accessLog })).toMatchObject({ sure: ['unused.zip'], unsure: [] });
  });

  it('makes unsure a file in a query, the original of a thumbnail, and a file in a line of unknown format', async () => {
    const site = await publishFiles(['files/a.zip', 'b.jpg', 'c.zip', 'd?.zip', 'unused.zip']);
    const accessLog = writeLog(
      `${formatLine('/get?file=a.zip')}${formatLine('/b-300x200.jpg')}${formatLine('/d?.zip')}10:20 GET /c.zip ok`,
    );
    const { sure, unsure } = await findSiteOrphans(site, { accessLog });
    expect([sure, unsure]).toEqual([['unused.zip'], ['b.jpg', 'c.zip', 'd?.zip', 'files/a.zip']]);
  });

  it("crawls pages that only the log has, without actions or visitors' parameters", async () => {
    const site = await publishFiles(['offer.zip', 'unused.zip'], { '/landing?id=7': html('Offer', 'offer.zip') });
    const targets = ['/landing?id=7&token=secret', '/cron.php', '/cart?action=delete&id=1'];
    const accessLog = writeLog(targets.map((target) => formatLine(target)).join(''));
    expect(await findSiteOrphans(site, { accessLog })).toMatchObject({ sure: ['unused.zip'], unsure: ['offer.zip'] });
    expect(site.requests.map(({ path }) => path).join(' ')).not.toMatch(/secret|cron|cart/);
  });

  it.each([
    ['id,url\n1,x\n', 'has no readable request line'],
    ['', 'has no readable request line'],
    [gzipSync(formatLine('/a')).subarray(0, 30), 'gzip data is truncated'],
  ])('refuses an unusable log before any request (%#)', async (content, message) => {
    const site = await publishFiles([]);
    await expect(findSiteOrphans(site, { accessLog: writeLog(content) })).rejects.toThrow(message);
    expect(site.requests).toEqual([]);
  });
});
