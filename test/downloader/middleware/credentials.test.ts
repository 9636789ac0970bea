import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { testConcurrently } from '../../support/concurrent-test.js';
import { redirect, reply, startSite } from '../../support/http-server.js';
import { MockNetwork } from '../../support/mock-network.js';
import { createTempDirectory, runProgram } from '../../support/program.js';
import { startProxy } from '../../support/proxies.js';

const listHeaderValues = ({ requests }, name) => [...new Set(requests.map(({ headers }) => headers[name]))];
const formatBasicHeader = (userinfo) => `Basic ${btoa(userinfo)}`;

testConcurrently(
  'a header is sent only to its host, and a credential uses http only if the user chose http',
  async () => {
    const network = new MockNetwork();
    const wiki = await network.site('https://wiki.test', {
      '/out': redirect('https://sub.wiki.test/'),
      '/down': redirect('http://wiki.test/'),
      '*': 200,
    });
    const plainWiki = await network.site('http://wiki.test', { '*': 200 });
    const otherSite = await network.site('https://sub.wiki.test', { '*': 200 });
    const fallback = await network.site('http://old.test', { '*': 200 });
    const secureOnly = await network.site('http://strict.test', { '*': 200 });
    const httpSite = await network.site('http://lan.test', { '*': 200 });
    await network.site('http://redirector.test', redirect('http://wiki.test/a'));
    const hosts = ['wiki.test', 'old.test', 'https://strict.test', 'lan.test'];
    const header = [...hosts.map((host) => `${host}=Cookie: id=1`), 'Accept-Language: de'];
    const urls = ['https://wiki.test/', 'https://wiki.test/out', 'https://wiki.test/down', 'old.test'];

    await network.check([...urls, 'http://strict.test/', 'http://lan.test/', 'http://redirector.test/'], { header });
    for (const site of [wiki, httpSite]) expect(listHeaderValues(site, 'cookie')).toEqual(['id=1']);
    for (const site of [plainWiki, otherSite, fallback, secureOnly])
      expect(listHeaderValues(site, 'cookie')).toEqual([undefined]);
    expect(listHeaderValues(otherSite, 'accept-language')).toEqual(['de']);
  },
);

testConcurrently('a credential that would go to every host is rejected, and its value is not printed', async () => {
  for (const header of [
    'Authorization: Bearer sekrit',
    'X-Api-Key: sekrit',
    'Cookie: a=sekrit',
    'sekrit',
    'a.test=A: sekrit\r\nB: c',
  ]) {
    const error = await new MockNetwork().check([], { header }).catch((thrown) => thrown);
    expect(error.message).toMatch(/^--header (?!.*sekrit)/);
  }
});

testConcurrently('URL credentials are sent only to their origin, and each set gets its own result', async () => {
  const network = new MockNetwork();
  const site = await network.site('https://a.test', {
    '/in': redirect('/page'),
    '/out': redirect('https://a.test:8443/'),
    '/down': redirect('http://a.test/'),
    '/page': (request, response) =>
      reply(request.headers.authorization === formatBasicHeader('me:p@ss') ? 200 : 401)(request, response),
  });
  const otherSites = [
    await network.site('https://a.test:8443', { '*': 200 }),
    await network.site('http://a.test', { '*': 200 }),
  ];

  await network.expectVerdicts({
    'https://me:p%40ss@a.test/in': 'ok',
    'https://me:wrong@a.test/in': 'unverified login_required',
    'https://a.test/in': 'unverified login_required',
    'https://me:p%40ss@a.test/out': 'ok',
    'https://me:p%40ss@a.test/down': 'ok',
  });
  expect(site.count('/page')).toBe(3);
  for (const otherSite of otherSites) expect(listHeaderValues(otherSite, 'authorization')).toEqual([undefined]);
});

testConcurrently('no secret reaches the ledger, an output, the log or a message', async () => {
  const cwd = createTempDirectory();
  const site = await startSite({
    '/a': redirect('/b', 302, { 'set-cookie': 'id=sekrit-cookie' }),
    '/b': (request, response) => redirect(`http://me:sekrit-hop@${request.headers.host}/c`)(request, response),
    '*': 200,
  });
  const proxy = await startProxy('http', { login: 'me:sekrit-proxy' });
  const host = `127.0.0.1:${site.port}`;
  const rows = [
    `http://me:sekrit-row@${host}/a`,
    `http://sekrit-token@${host}/c`,
    'ftp://me:sekrit-ftp@127.0.0.1:1/',
    'http://me:sekrit-bad@[x/',
  ];
  writeFileSync(join(cwd, 'list.csv'), rows.join('\n'));
  writeFileSync(join(cwd, 'proxies.txt'), `127.0.0.1:${proxy.port}:me:sekrit-wrong`);
  const args = ['check', 'list.csv', '--out', 'out', '--log', 'out/log', '--format', 'json,jsonl,conn-checker,junit'];
  const secrets = ['--header', `${host}=X-Token: sekrit-header`, '--proxy', proxy.url, '--proxy-list', 'proxies.txt'];

  const run = await runProgram([...args, ...secrets], { cwd });
  const misplacedFlagRun = await runProgram(['--header=X-Token: sekrit', 'check'], { cwd });
  expect(run.code).toBe(0);
  expect(listHeaderValues(site, 'x-token')).toEqual(['sekrit-header']);
  expect(listHeaderValues(site, 'proxy-authorization')).toEqual([undefined]);
  const outputFiles = readdirSync(join(cwd, 'out')).map((name) => readFileSync(join(cwd, 'out', name), 'latin1'));
  expect([run.stderr, misplacedFlagRun.stderr, ...outputFiles].join().match(/sekrit[\w-]*|Basic \w{8}/g)).toBeNull();
});
