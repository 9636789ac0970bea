import { mkdirSync, mkdtempSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { MAX_DIRECTORIES_PER_ORIGIN } from '../../src/checker/parent-page-finder.js';
import { PASSWORD, USER } from '../support/file-server.js';
import { startFtpServer } from '../support/ftp-server.js';
import { html, redirect, reply } from '../support/http-server.js';
import { createNumberedUrls, formatVerdict, MockNetwork } from '../support/mock-network.js';
import { startProxy } from '../support/proxies.js';

describe('suggestions', () => {
  it('suggests the correction of a typo only if it works, and keeps the verdict', async () => {
    const network = new MockNetwork();
    await network.site('http://a.test', { '/page': html('Page'), '/wiki/A_(b)': html('A') });
    const typos = ['htp://a.test/page', 'http//a.test/page', 'http://http://a.test/page', 'http://a.test/page).'];
    const rows = await network.check([...typos, 'http://a.test/wiki/A_(b),', 'htp://a.test/missing']);
    expect(rows.map((row) => [row.verdict, row.suggestion])).toEqual([
      ['invalid', 'http://a.test/page'],
      ['invalid', 'http://a.test/page'],
      ['invalid', 'http://a.test/page'],
      ['broken', 'http://a.test/page'],
      ['broken', 'http://a.test/wiki/A_(b)'],
      ['invalid', ''],
    ]);
    expect(rows[0].detail).toContain('The suggestion corrects the scheme.');
    expect(rows[3].detail).toContain('The suggestion omits the trailing punctuation.');
  });

  it('suggests the host without www., and says so', async () => {
    const network = new MockNetwork();
    await network.site('https://a.test', { '/page': html('Page') });
    const [row] = await network.check(['https://www.a.test/page']);
    expect(row).toMatchObject({ reason: 'no_such_host', suggestion: 'https://a.test/page' });
    expect(row.detail).toContain('The suggestion is the www variant.');
    expect(await network.check(['https://www.a.test/page'], { suggest: false })).toMatchObject([{ suggestion: '' }]);
  });

  it('suggests the nearest working parent page, and requests each directory once', async () => {
    const network = new MockNetwork();
    const site = await network.site('https://a.test', { '/': html('Home'), '/docs/': html('Docs') });
    const rows = await network.check([...createNumberedUrls('https://a.test/docs/old/', 20), 'https://a.test/gone']);
    expect(new Set(rows.slice(0, -1).map((row) => row.suggestion))).toEqual(new Set(['https://a.test/docs/']));
    expect(rows[0].detail).toContain('The suggestion is the nearest working parent page.');
    expect(rows[20]).toMatchObject({ verdict: 'broken', suggestion: 'https://a.test/' });
    expect(['/docs/old/', '/docs/', '/'].map(site.count)).toEqual([1, 1, 1]);
  });

  it('limits the directories that it requests on one origin', async () => {
    const network = new MockNetwork();
    const site = await network.site('https://a.test', { '/': html('Home') });
    const rows = await network.check(createNumberedUrls('https://a.test/', 100).map((url) => `${url}/view`));
    expect(rows.filter((row) => row.suggestion === 'https://a.test/')).toHaveLength(100);
    expect(site.requests.filter(({ path }) => path.endsWith('/'))).toHaveLength(MAX_DIRECTORIES_PER_ORIGIN + 1);
  });

  it('requests no parent that robots.txt forbids, and none with --no-suggest', async () => {
    const network = new MockNetwork();
    const robotsTxt = reply(200, 'User-agent: *\nDisallow: /private/', { 'content-type': 'text/plain' });
    const site = await network.site('https://a.test', { '/robots.txt': robotsTxt, '/': html('Home') });
    const urls = ['https://a.test/private/gone'];
    expect((await network.check(urls))[0].suggestion).toBe('https://a.test/');
    expect((await network.check(urls, { suggest: false }))[0].suggestion).toBe('');
    expect(['/private/', '/'].map(site.count)).toEqual([0, 1]);
  });
});

describe('DOIs', () => {
  it('checks each spelling at the resolver, and keeps the resolver as the URL to store', async () => {
    const network = new MockNetwork();
    await network.site('https://doi.org', { '/10.1000/a%23b': redirect('https://journal.test/a'), '/': html('DOI') });
    await network.site('https://journal.test', { '/a': html('Article') });
    const rows = await network.check(['doi:10.1000/a#b', '10.1000/a#b', 'DOI: 10.1000/a#b', 'doi:10.1000/none']);
    expect(rows.map((row) => row.cleanUrl)).toEqual([...Array(3).fill('https://doi.org/10.1000/a%23b'), '']);
    expect(rows[3]).toMatchObject({ verdict: 'broken', suggestion: '' });
  });
});

describe('--rewrite', () => {
  const rewrite = 'https://www.a.test http://staging.a.test/site';

  it('rewrites every request of a chain, and reports the URLs as given', async () => {
    const network = new MockNetwork();
    const production = await network.site('https://www.a.test', {});
    await network.site('http://staging.a.test', {
      '/site/old': redirect('https://www.a.test/new', 301),
      '/site/new': redirect('/site/newer', 301),
      '/site/newer': html('Newer'),
    });
    const [row] = await network.check(['www.a.test/old'], { rewrite });
    expect(row).toMatchObject({ verdict: 'ok', url: 'www.a.test/old', cleanUrl: 'https://www.a.test/newer' });
    expect(row.redirects.map(({ url }) => url)).toEqual(['https://www.a.test/old', 'https://www.a.test/new']);
    expect(production.requests).toEqual([]);
  });

  it('says so if no URL matched', async () => {
    const network = new MockNetwork();
    await network.site('https://www.a.test.example', { '/': html('Other') });
    await network.expectVerdicts({ 'https://www.a.test.example/': 'ok' }, { rewrite });
    expect(network.notices.join()).toContain('--rewrite matched no URL');
  });

  it('applies the private-address rule to the rewritten URL', async () => {
    const network = new MockNetwork();
    network.names.set('staging.a.test', ['10.0.0.1']);
    const expected = { 'https://www.a.test/': 'skipped private_address' };
    await network.expectVerdicts(expected, { rewrite }, { denyPrivateIp: true });
    expect(network.connections).toEqual([]);
  });
});

describe('ftp: URLs', () => {
  /** Serves `pub/é 1.txt` at ftp://files.test/, to anonymous users too. */
  async function startFtpSite(script?) {
    const directory = mkdtempSync(join(tmpdir(), 'linkledger-ftp-'));
    mkdirSync(join(directory, 'pub'));
    writeFileSync(join(directory, 'pub', 'é 1.txt'), 'text');
    const server = await startFtpServer(directory, {
      script: (line, session) => script?.(line, session) || (line === 'PASS guest' && session.reply('230 Welcome.')),
    });
    const network = new MockNetwork();
    network.names.set('files.test', ['11.1.1.1']);
    network.open('http://files.test:21', server.port);
    return { network, server };
  }

  it('finds files and directories, and reports missing ones and closed ports', async () => {
    const { network } = await startFtpSite();
    const rows = await network.expectVerdicts({
      'ftp://files.test/pub/é 1.txt': 'ok',
      'ftp://files.test/pub': 'ok',
      'ftp://files.test': 'ok',
      'ftp://files.test/pub/missing.txt': 'broken http_error',
      'ftp://files.test:2121/': 'broken refused',
    });
    expect(rows[3]).toMatchObject({ status: null, robotsOk: null, suggestion: 'ftp://files.test/pub/' });
    expect(rows[3].detail).toContain('550');
  });

  it("logs in with the row's credentials, and reports no password", async () => {
    const { network } = await startFtpSite();
    const logins = [`${USER}:${encodeURIComponent(PASSWORD)}`, `${USER}:incorrect-secret`];
    const rows = await network.check(logins.map((login) => `ftp://${login}@files.test/pub/`));
    expect(rows.map(formatVerdict)).toEqual(['ok', 'unverified login_required']);
    expect(JSON.stringify(rows)).not.toContain('incorrect-secret');
  });

  it('is not certain where the server denies access, lacks the commands or stays silent', async () => {
    const { network, server } = await startFtpSite((line, { reply }) => {
      if (line.endsWith(' locked')) return reply('550 Permission denied.');
      if (/^(SIZE|MDTM) legacy/.test(line)) return reply('502 Not implemented.');
      return line === 'SIZE silent';
    });
    const expected = {
      'ftp://files.test/locked': 'unverified blocked',
      'ftp://files.test/legacy': 'unverified blocked',
      'ftp://files.test/silent': 'unverified timeout',
      'ftp://files.test/a%0D%0ANOOP': 'unverified blocked',
    };
    await network.expectVerdicts(expected, { timeout: '700ms' });
    expect(server.commands).not.toContain('NOOP');
  });

  it.each(['http', 'socks5'] as const)('connects through a proxy (%s)', async (kind) => {
    const { server } = await startFtpSite();
    const proxy = await startProxy(kind, { ports: { 'files.test:21': server.port } });
    const [row] = await new MockNetwork().check(
      ['ftp://files.test/pub/'],
      { proxy: proxy.url },
      { connector: undefined },
    );
    expect(row.verdict).toBe('ok');
    expect(server.commands).toContain('CWD pub/');
  });

  it('obeys the private-address rule', async () => {
    const network = new MockNetwork();
    network.names.set('files.test', ['10.0.0.1']);
    await network.expectVerdicts({ 'ftp://files.test/a': 'skipped private_address' }, {}, { denyPrivateIp: true });
    expect(network.connections).toEqual([]);
  });
});
