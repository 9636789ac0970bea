import { deflateSync, gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { extractContentType } from '../../../src/downloader/transport/response-headers.js';
import { testConcurrently } from '../../support/concurrent-test.js';
import { html } from '../../support/http-server.js';
import { formatVerdict, MockNetwork } from '../../support/mock-network.js';

const BODY = html('Page', '/next');
const OK = 'HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n';
const withHeaders = (headers: string) => `${OK}${headers}\r\n\r\n${BODY}`;
const withCoding = (coding: string, body: Buffer | string, head = OK) =>
  `${head}Content-Encoding: ${coding}\r\n\r\n${body.toString('latin1')}`;

/** Serves each raw response from its own host, and expects `verdict` for all of them. */
async function expectVerdict(verdict: string, responses: Record<string, string>) {
  const network = new MockNetwork();
  for (const [name, response] of Object.entries(responses)) {
    await network.raw(`http://${name}.test`, (socket, head) => {
      if (head.startsWith('GET /start ')) socket.end(response, 'latin1');
      else socket.end(head.startsWith('GET /target ') ? `${OK}\r\n${BODY}` : 'HTTP/1.1 404 Not Found\r\n\r\n');
    });
  }
  const names = Object.keys(responses);
  const rows = await network.check(names.map((name) => `http://${name}.test/start`));
  expect(rows.map((row, index) => [names[index], formatVerdict(row)])).toEqual(names.map((name) => [name, verdict]));
  return rows;
}

testConcurrently('a response with headers or framing that browsers refuse is broken', async () => {
  await expectVerdict('broken bad_response', {
    twoLocations: 'HTTP/1.1 302 Found\r\nLocation: /target\r\nLocation: /other\r\n\r\n',
    twoLengths: withHeaders(`Content-Length: ${BODY.length}\r\nContent-Length: 5`),
    lengthList: withHeaders(`Content-Length: ${BODY.length}, 5`),
    twoDispositions: withHeaders('Content-Disposition: inline\r\nContent-Disposition: attachment'),
    unquotedComma: withHeaders('Content-Disposition: attachment; filename=a,b.pdf'),
    nulByte: withHeaders('X-Node: a\0b'),
    notChunked: `${withHeaders('Transfer-Encoding: chunked')}\r\n`,
  });
});

testConcurrently('repeated headers that browsers accept are ok', async () => {
  const rows = await expectVerdict('ok', {
    equalLocations: 'HTTP/1.1 302 Found\r\nLocation: /target\r\nLocation: /target\r\n\r\n',
    lengthList: withHeaders(`Content-Length: ${BODY.length}, ${BODY.length}`),
    quotedComma: withHeaders('Content-Disposition: inline; filename="a,b.html"'),
    lastType: `HTTP/1.1 200 OK\r\nContent-Type: image/png\r\nContent-Type: text/html\r\n\r\n${BODY}`,
  });
  for (const row of rows) expect(row).toMatchObject({ title: 'Page', contentType: 'text/html' });
});

test.each([
  ['text/plain;charset=gbk, text/html', 'text/html'],
  ['text/html;charset=gbk\ntext/html', 'text/html;charset=gbk'],
  ['text/html;charset=gbk\nx/x\ntext/html', 'text/html'],
  ['text/html\n*/*\nnonsense\n', 'text/html'],
  ['text/html; note="a,image/png"', 'text/html; note="a,image/png"'],
])('Content-Type %j is read as %j', (header, expected) => {
  expect(extractContentType(header)).toBe(expected);
});

testConcurrently('a body that does not match its Content-Encoding is broken', async () => {
  const image = 'HTTP/1.1 200 OK\r\nContent-Type: image/png\r\nContent-Length: 100000\r\n';
  await expectVerdict('broken bad_response', {
    gzip: withCoding('gzip', BODY),
    longGzip: withCoding('gzip', BODY.repeat(500)),
    brotli: withCoding('br', BODY),
    zstd: withCoding('zstd', BODY),
    zlibAsGzip: withCoding('gzip', deflateSync(BODY)),
    image: withCoding('gzip', 'x'.repeat(100_000), image),
  });
});

testConcurrently('a body in an unsupported coding is not read', async () => {
  const rows = await expectVerdict('unverified needs_browser', {
    compress: withCoding('compress', `\x1f\x9d\x90${BODY}`),
    stacked: withCoding('gzip, custom', gzipSync(BODY)),
  });
  expect(rows.map(({ title }) => title)).toEqual(['', '']);
});

testConcurrently('gzip defects that browsers ignore are ok', async () => {
  const wrongChecksum = gzipSync(BODY);
  wrongChecksum[wrongChecksum.length - 6] ^= 1;
  const rows = await expectVerdict('ok', {
    wrongChecksum: withCoding('gzip', wrongChecksum),
    trailingText: `${withCoding('gzip', gzipSync(BODY))}<!-- cached -->`,
    unknownLabel: withCoding('custom', BODY),
  });
  expect(rows.map(({ title }) => title)).toEqual(['Page', 'Page', 'Page']);
});
