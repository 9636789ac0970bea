import { brotliCompressSync, constants, gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { BodyMemoryBudget } from '../../src/downloader/response-body.js';
import { MAX_ROBOTS_BYTES } from '../../src/parsers/robots-txt/robots-txt.js';
import { MAX_SITEMAP_BYTES } from '../../src/parsers/sitemap.js';
import { MAX_PAGE_BYTES } from '../../src/util/decompress.js';
import { queryLedger, runCrawl } from '../support/crawls.js';
import { html, reply, startSite } from '../support/http-server.js';
import { createTempDirectory, readCsv, runProgram } from '../support/program.js';

const MIB = 2 ** 20;
const HEAD = 'HTTP/1.1 200 OK\r\ncontent-type: text/html\r\n';
const TOO_LARGE = 'The page exceeds a size limit, so it was read only in part.';
const createGzipOfSpaces = (mib) => Buffer.concat(Array(mib).fill(gzipSync(Buffer.alloc(MIB, ' '))));
const replyCompressed = (coding, bytes) => reply(200, bytes, { 'content-encoding': coding });

/** Returns a handler that writes `prefix`, then repeats `chunk` forever. */
function createInfiniteResponse(prefix, chunk) {
  const block = Buffer.from(chunk.repeat(65_536 / chunk.length));
  return ({ socket }) => {
    const writeBlock = () => socket.write(block, (error) => error || setImmediate(writeBlock));
    socket.write(prefix);
    writeBlock();
  };
}

/** Runs `command` on the start pages of `sites` with a 160 MB heap. Returns the result rows and the peak RSS. */
async function runInSmallHeap(command, sites) {
  const out = createTempDirectory();
  const origins = sites.map(({ origin }) => origin);
  const rssReporter = 'data:text/javascript,process.on(`exit`,()=>console.log(process.resourceUsage().maxRSS))';
  const { code, stdout, stderr } = await runProgram(
    [command, ...(command === 'check' ? ['-'] : origins), '--out', out, '--timeout', '10m'],
    { input: origins.join('\n'), env: { NODE_OPTIONS: `--max-old-space-size=160 --import=${rssReporter}` } },
  );
  expect(code, stderr).toBe(0);
  return { rows: readCsv(out, 'results.csv'), peakMib: Number(stdout.trim().split('\n').at(-1)) / 1024 };
}

test.each(['check', 'crawl'])(
  '%s requests a page that decompresses past the size limit once, and reports it',
  async (command) => {
    const fastOptions = { params: { [constants.BROTLI_PARAM_QUALITY]: 2 } };
    const bombs = [
      replyCompressed('gzip', createGzipOfSpaces(1000)),
      replyCompressed('br', brotliCompressSync(Buffer.alloc(MAX_PAGE_BYTES + MIB, ' '), fastOptions)),
      replyCompressed('gzip, gzip', gzipSync(createGzipOfSpaces(4000))),
      replyCompressed(Array(1000).fill('gzip').join(), gzipSync('<title>Deep</title>')),
    ];
    const sites = await Promise.all(bombs.map((bomb) => startSite({ '/': bomb })));
    const { rows } = await runInSmallHeap(command, sites);
    expect(rows).toMatchObject(sites.map(() => ({ verdict: 'ok', detail: TOO_LARGE })));
    expect(sites.map(({ count }) => count('/'))).toEqual([1, 1, 1, 1]);
  },
);

test('an infinite header section or infinite 1xx responses give bad_response', async () => {
  const floods = [
    createInfiniteResponse(HEAD, 'x-more: yes\r\n'),
    createInfiniteResponse('', 'HTTP/1.1 103 Early Hints\r\n\r\n'),
  ];
  const { rows } = await runInSmallHeap('check', await Promise.all(floods.map((flood) => startSite({ '/': flood }))));
  expect(rows.map(({ reason }) => reason)).toEqual(['bad_response', 'bad_response']);
});

test('a page sent one byte at a time takes no more memory than its size', async () => {
  const body = `${'1\r\n \r\n'.repeat(2_000_000)}10\r\n<title>A</title>\r\n0\r\n\r\n`;
  const site = await startSite({ '/': ({ socket }) => socket.end(`${HEAD}transfer-encoding: chunked\r\n\r\n${body}`) });
  expect((await runInSmallHeap('crawl', [site])).rows).toMatchObject([{ title: 'A', detail: '' }]);
});

test('infinite pages from many hosts are each read up to the limit, but are not all in memory at once', async () => {
  const routes = {
    '/': createInfiniteResponse(`${HEAD}\r\n${html('Endless', '/next')}<!--`, ' '),
    '/next': html('Next'),
  };
  const sites = await Promise.all(Array.from({ length: 30 }, () => startSite(routes)));
  const { rows, peakMib } = await runInSmallHeap('crawl', sites);
  expect(rows.map(({ title, detail }) => title + detail)).toEqual(sites.flatMap(() => [`Endless${TOO_LARGE}`, 'Next']));
  expect(peakMib).toBeLessThan((sites.length * MAX_PAGE_BYTES) / MIB);
}, 180_000);

test('bodies over the memory budget wait for a permit, and one that fails releases its permit', async () => {
  const budget = new BodyMemoryBudget();
  const load = { current: 0, peak: 0 };
  const failingTask = async () => {
    load.peak = Math.max(load.peak, ++load.current);
    await new Promise(setImmediate);
    load.current--;
    throw new Error('Failed.');
  };
  await Promise.allSettled(Array.from({ length: 20 }, () => budget.runWithReservedPermit(failingTask)));
  expect(load).toEqual({ current: 0, peak: 3 });
});

test('the rules of an infinite robots.txt apply up to the size limit', async () => {
  const prefix = `${HEAD}\r\nUser-agent: *\nDisallow: /early\n${'#\n'.repeat(MAX_ROBOTS_BYTES / 2)}`;
  const robots = createInfiniteResponse(prefix, 'Disallow: /late\n');
  const site = await startSite({ '/robots.txt': robots, '/': html('Home', '/early', '/late'), '/late': html('Late') });
  expect((await runCrawl(site.origin)).outcomes).toEqual({ '/': 'ok', '/early': 'robots', '/late': 'ok' });
  expect(site.count('/robots.txt')).toBe(1);
});

test.each([
  ['is infinite', createInfiniteResponse(`${HEAD}\r\n<urlset>`, ' ')],
  ['is a gzip file that decompresses past the limit', reply(200, createGzipOfSpaces(MAX_SITEMAP_BYTES / MIB + 1))],
  [
    'has a content coding and decompresses past the limit',
    replyCompressed('gzip', createGzipOfSpaces(MAX_SITEMAP_BYTES / MIB + 1)),
  ],
])('a sitemap that %s is reported as too large', async (_, sitemap) => {
  const site = await startSite({ '/': html('Home'), '/sitemap.xml': sitemap });
  const { gaps, out } = await runCrawl(site.origin);
  expect(gaps).toEqual({ '/sitemap.xml': 'sitemap' });
  expect(queryLedger(out, 'SELECT detail FROM crawl_gaps')).toEqual([{ detail: 'The sitemap is larger than 50 MB.' }]);
});
