import { join } from 'node:path';
import { expect, test } from 'vitest';
import { readConfig } from '../../src/config/config-file.js';
import { readDiscoveredConfig } from '../../src/config/discovered-config.js';
import { parseSettings, toStoredSettings } from '../../src/config/settings.js';
import { check } from '../../src/index.js';
import { getRuleHeaders } from '../../src/model/header-rules.js';
import { writeTree } from '../support/file-tree.js';
import { reply, startSite } from '../support/http-server.js';
import { runProgram } from '../support/program.js';

const writeConfig = (text) => join(writeTree({ 'linkledger.yaml': text }), 'linkledger.yaml');

test('each rule applies to its host only', async () => {
  const routes = {
    '/forbidden': 403,
    '/slow': (request, response) => setTimeout(reply(200), 600, request, response),
    '*': (request, response) => setTimeout(reply(200), 20, request, response),
  };
  const [limited, other, timed] = [await startSite(routes), await startSite(routes), await startSite(routes)];
  const paths = ['/forbidden', '/private/a', '/b/private/', '/c', '/d'];
  const urls = [limited, other].flatMap(({ origin }) => paths.map((path) => origin + path));
  const hosts = {
    [`127.0.0.1:${limited.port}`]: { perHost: 1, accept: 403, header: 'X-Team: docs', exclude: '^/private/' },
    [`127.0.0.1:${timed.port}`]: { timeout: '100ms' },
  };
  const reasons = [];
  for await (const row of check([...urls, `${timed.origin}/slow`, `${other.origin}/slow`], { hosts })) {
    reasons[row.position - 1] = row.reason;
  }

  expect(reasons).toEqual(['', 'excluded', '', '', '', 'blocked', '', '', '', '', 'timeout', '']);
  expect(limited.load.peak).toBe(1);
  expect(other.load.peak).toBeGreaterThan(1);
  expect([limited, other].map(({ requests }) => requests.some(({ headers }) => headers['x-team']))).toEqual([
    true,
    false,
  ]);
});

test('a suffix matches subdomains only, and header values are not stored', async () => {
  const path = writeConfig('hosts:\n  "*.a.test":\n    delay: 1s\n    exclude: true\n    header: "Cookie: id=secret"');
  const settings = parseSettings('check', await readConfig(path));
  const urls = ['https://x.y.a.test:8443/', 'https://a.test/', 'https://xa.test/', 'https://b.test/x.a.test/'];

  expect(settings.hosts).toMatchObject([{ pattern: '*.a.test', delay: 1000 }]);
  expect(urls.filter((url) => new RegExp(settings.exclude[0]).test(url))).toEqual([urls[0]]);
  expect(urls.filter((url) => getRuleHeaders(settings.header, new URL(url), false).length > 0)).toEqual([urls[0]]);
  expect(JSON.stringify(toStoredSettings('check', settings))).not.toContain('secret');
});

test.for([
  ['hosts:\n  a.test:\n    proxy: x', 'has no option "proxy"'],
  ['hosts:\n  a.test:\n    delay: 5', '"delay" of a.test in --hosts needs a duration'],
  ['hosts:\n  *.a.test :\n    delay: 1s', 'quotes'],
  ['hosts: a.test', 'needs a map'],
  ['proxy: http://a.test:1', 'may not set "proxy"'],
  ['out: /tmp/a', 'may not set "out"'],
  ['webhook: https://a.test/', 'may not set "webhook"'],
  ['secrets: .env', 'may not set "secrets"'],
  ['baseline: ../a', 'outside the working directory'],
  ['hosts:\n  a.test:\n    header: "Authorization: x"', 'looks like a secret'],
])('a discovered file with %j is refused', async ([text, message]) => {
  await expect(readDiscoveredConfig(writeConfig(text))).rejects.toThrow(message);
});

test('linkledger.yaml is read without --config', async () => {
  const cwd = writeTree({ 'linkledger.yaml': 'fail-on: broken', 'a.md': '[a](b.md)' });
  expect(await runProgram(['scan', '.'], { cwd })).toMatchObject({ code: 1 });
});
