import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import Database from 'better-sqlite3';
import { expect } from 'vitest';
import { testConcurrently } from '../support/concurrent-test.js';
import { html, redirect, reply, startRawServer, startSite } from '../support/http-server.js';
import { countVerdicts, createNumberedUrls } from '../support/mock-network.js';
import { readCsv } from '../support/program.js';
import { createProject } from './project.js';

async function startSmallProject() {
  const site = await startSite({
    '/a': html('A'),
    '/moved': redirect('/a'),
    '/robots.txt': reply(200, 'User-agent: *\nDisallow: /private'),
  });
  return { site, ...createProject([`${site.origin}/a`, `${site.origin}/gone`, `${site.origin}/moved`]) };
}

testConcurrently(
  'a finished check exits with 0, or with 1 if --fail-on is met, and prints a summary on standard error',
  async () => {
    const { check, readResults, out } = await startSmallProject();
    const { code, stdout, stderr } = await check(['--fail-on', 'suspect']);
    expect({ code, stdout }).toEqual({ code: 0, stdout: '' });
    expect(stderr).toMatch(/2 ok.*http_error.*results\.csv/s);
    expect(readResults().map(({ id, verdict }) => `${id} ${verdict}`)).toEqual(['1 ok', '2 broken', '3 ok']);
    expect(readCsv(out, 'problems.csv')).toMatchObject([{ id: '2', status: '404' }]);
    expect(await check(['--fail-on', 'broken'])).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('was met: broken'),
    });
  },
);

testConcurrently('a usage error exits with 2 and one line that names the cause, and creates no directory', async () => {
  const { run, cwd } = await startSmallProject();
  const cases = {
    'check absent.csv': 'no such file',
    check: 'missing an argument',
    'chek list.csv': 'needs a command',
    'check list.csv --timeout 10': '--timeout needs a duration',
    'check list.csv --depth 2': 'no option --depth. It is for crawl, orphans.',
    'check list.csv --timout 5s': 'Did you mean --timeout?',
    'check list.csv -o out': 'no option -o:',
    'crwal .': 'Did you mean crawl?',
    'check http://ann:secret@localhost:1/': 'write: linkledger crawl http://ann:***@localhost:1/',
    'check .': 'is a directory, and check takes a list',
    'check list.csv --fail-on missing_anchor': 'check does not audit pages',
    'crawl . --fail-on orphans': 'crawl does not look for them',
    'crawl ./absent': 'it does not exist',
    'orphans ftp://localhost:1/': "needs a site's URL first",
    'check list.csv --ca-file absent.pem': '--ca-file absent.pem',
    'check list.csv --out list.csv/out': 'cannot be written to',
    'status output/list': 'holds no ledger.sqlite',
  };
  for (const [line, cause] of Object.entries(cases)) {
    const { code, stderr } = await run(line.split(' '));
    expect([line, code, stderr.trim().split('\n')]).toEqual([line, 2, [expect.stringContaining(cause)]]);
  }
  expect(existsSync(join(cwd, 'output'))).toBe(false);
});

testConcurrently(
  'each list gets its own output directory, and --out rejects the directory of another list',
  async () => {
    const { site, run, cwd, writeList } = await startSmallProject();
    mkdirSync(join(cwd, 'other'));
    writeList([`${site.origin}/a`], 'other/list.csv');
    await run(['check', '-file', 'list.csv']);
    await run(['check', '--file', 'other/list.csv']);
    await run(['check', '-'], { input: `${site.origin}/a\n${site.origin}/b\n` });
    await run(['check', './list.csv']);

    const rowCounts = ['list', 'list-2', 'list-3'].map((name) => readCsv(cwd, 'output', name, 'results.csv').length);
    expect(rowCounts).toEqual([3, 1, 2]);
    expect((await run(['status', 'output/list'])).stdout).toMatch(/^Run 2, .* is finished/);
    expect(await run(['check', 'other/list.csv', '--out', 'output/list'])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('holds the check of'),
    });
  },
);

testConcurrently('--log records every request and error', async () => {
  const { site, check, cwd, writeList } = await startSmallProject();
  const nonHttpServer = await startRawServer((socket) => socket.end('oops\n'));
  writeList([`${site.origin}/moved`, nonHttpServer.origin]);
  await check(['--log', 'logs/run.jsonl']);
  const entries = readFileSync(join(cwd, 'logs/run.jsonl'), 'utf8')
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));

  expect(entries.filter(({ status }) => status).map(({ url }) => url)).toEqual(
    site.requests.map(({ path }) => site.origin + path),
  );
  expect(entries).toContainEqual(expect.objectContaining({ url: `${nonHttpServer.origin}/`, error: 'NOT_HTTP' }));
});

testConcurrently('robots prints the matching line', async () => {
  const { site, run } = await startSmallProject();
  const { code, stdout } = await run(['robots', `${site.origin}/private/a`, `127.0.0.1:${site.port}/a`]);
  expect(code).toBe(0);
  expect(stdout.trim().split('\n')).toEqual([
    `disallowed ${site.origin}/private/a`,
    `  Line 2 of ${site.origin}/robots.txt says: Disallow: /private`,
    `allowed ${site.origin}/a`,
    `  No rule of ${site.origin}/robots.txt applies.`,
  ]);
});

testConcurrently('a damaged or newer ledger is rejected by every command, and not modified', async () => {
  const { check, run, out } = await startSmallProject();
  const path = join(out, 'ledger.sqlite');
  await check();
  const intactBytes = readFileSync(path);
  const db = new Database(path);
  db.pragma('user_version = 99');
  db.close();
  const cases = [
    [readFileSync(path), 'Upgrade linkledger'],
    [Buffer.from('not a database, though it has the name of one'), 'is damaged'],
    [Buffer.from(intactBytes).fill(0x55, 16_384), 'is damaged'],
  ];
  for (const [bytes, cause] of cases) {
    writeFileSync(path, bytes);
    for (const exitResult of [await check(), await run(['status', out]), await run(['export', out])]) {
      expect(exitResult).toMatchObject({ code: 2, stderr: expect.stringContaining(cause) });
    }
    expect(readFileSync(path).equals(bytes)).toBe(true);
  }
});

testConcurrently('a reader that closes its pipe does not stop the run', async () => {
  const { start, readResults } = await startSmallProject();
  const { child, ended } = start();
  child.stdout.destroy();
  child.stderr.destroy();
  expect((await ended).code).toBe(0);
  expect(readResults()).toHaveLength(3);
});

testConcurrently('with only 64 file descriptors, every row is still ok', async () => {
  const sites = await Promise.all(Array.from({ length: 80 }, () => startSite({ '*': html('Page') })));
  const { check, readResults } = createProject(sites.flatMap(({ origin }) => createNumberedUrls(`${origin}/`, 6)));
  expect(await check([], { limit: '-n 64' })).toMatchObject({ code: 0 });
  expect(countVerdicts(readResults())).toEqual({ ok: 480 });
});

testConcurrently('at a low --concurrency, connections are still kept alive', async () => {
  const sockets = new Set();
  const sites = await Promise.all(
    Array.from({ length: 2 }, () =>
      startSite((request, response) => {
        sockets.add(request.socket);
        reply(200, html('Page'))(request, response);
      }),
    ),
  );
  const { check, readResults } = createProject(sites.flatMap(({ origin }) => createNumberedUrls(`${origin}/`, 1000)));
  expect(await check(['--concurrency', '12'])).toMatchObject({ code: 0 });
  expect(countVerdicts(readResults())).toEqual({ ok: 2000 });
  // About 24: twelve slots, on two threads each.
  expect(sockets.size).toBeLessThan(50);
});

testConcurrently('a full disk stops the run with 3, and the same command later finishes it', async () => {
  const site = await startSite({ '*': html('A long title. '.repeat(15)) });
  const { check, readResults } = createProject(createNumberedUrls(`${site.origin}/`, 3000));
  // In blocks of 512 bytes: the disk fills while the list is loaded, and then while it is checked.
  for (const blocks of [400, 3000]) {
    expect(await check([], { limit: `-f ${blocks}` })).toMatchObject({
      code: 3,
      stderr: expect.stringMatching(/disk.*full/),
    });
  }
  expect(await check()).toMatchObject({ code: 0, stderr: expect.stringContaining('Resuming run 1.') });
  expect(countVerdicts(readResults())).toEqual({ ok: 3000 });
});
