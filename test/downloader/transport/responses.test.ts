import { brotliCompressSync, deflateRawSync, deflateSync, gzipSync } from 'node:zlib';
import { expect } from 'vitest';
import { testConcurrently } from '../../support/concurrent-test.js';
import { html, redirect, reply } from '../../support/http-server.js';
import { countVerdicts, createNumberedUrls, formatVerdict, MockNetwork } from '../../support/mock-network.js';

const BODY = html('Page');
const OK = 'HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n';
const LENGTH = `Content-Length: ${BODY.length}\r\n`;
const withCoding = (coding, bytes) => `${OK}Content-Encoding: ${coding}\r\n\r\n${bytes.toString('latin1')}`;

/** Serves each response from its own host, and checks them all in one list. */
async function checkResponses(responses, options?) {
  const network = new MockNetwork();
  for (const [name, response] of Object.entries(responses)) {
    await network.raw(`http://${name}.test`, (socket, head, requestNumber) => {
      if (head.includes('/robots.txt')) socket.end('HTTP/1.1 404 No\r\n\r\n');
      else if (typeof response === 'string') socket.end(response, 'latin1');
      else response(socket, head, requestNumber);
    });
  }
  const names = Object.keys(responses);
  const rows = await network.check(
    names.map((name) => `http://${name}.test/a`),
    options,
  );
  return Object.fromEntries(rows.map((row, index) => [names[index], `${formatVerdict(row)} ${row.title}`.trim()]));
}

const mapAllTo = (responses, expectedResult) =>
  Object.fromEntries(Object.keys(responses).map((name) => [name, expectedResult]));

testConcurrently('every response that a browser shows is ok, with its title', async () => {
  const responses = {
    hugeHead: `${OK}Link: <${'a'.repeat(200_000)}>\r\n\r\n${BODY}`,
    bareLineFeeds: `HTTP/1.1 200 OK\nContent-Type: text/html\n\n${BODY}`,
    lengthTwice: `${OK}${LENGTH}${LENGTH}\r\n${BODY}`,
    lengthAndChunks: `${OK}${LENGTH}Transfer-Encoding: chunked\r\n\r\n${BODY.length.toString(16)}\r\n${BODY}\r\n0\r\n\r\n`,
    spaceBeforeColon: `${OK}X-Node : a\r\n\r\n${BODY}`,
    folded: `${OK}X-A: a\r\n b\r\n\r\n${BODY}`,
    noColon: `${OK}stray output\r\n\r\n${BODY}`,
    controlByte: `${OK}X-A: a\x01b\r\n\r\n${BODY}`,
    oddNames: `${OK}__proto__: a\r\nconstructor: b\r\n\r\n${BODY}`,
    unsolicitedContinue: `HTTP/1.1 100 Continue\r\n\r\n${OK}\r\n${BODY}`,
    earlyHints: `HTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\n${OK}\r\n${BODY}`,
    noPhrase: `HTTP/1.0 200\r\nContent-Type: text/html\r\n\r\n${BODY}`,
    radio: `ICY 200 OK\r\nContent-Type: text/html\r\n\r\n${BODY}`,
    shortBody: `${OK}Content-Length: 500\r\n\r\n${BODY}`,
    longBody: `${OK}${LENGTH}\r\n${BODY}<!-- cached -->`,
    noLastChunk: `${OK}Transfer-Encoding: chunked\r\n\r\n${BODY.length.toString(16)}\r\n${BODY}\r\n`,
    unreadBody: `${OK}Connection: close\r\n\r\n${BODY}${'<p>a'.repeat(18_000)}`,
    truncatedGzip: withCoding('gzip', gzipSync(BODY).subarray(0, -8)),
    deflate: withCoding('deflate', deflateSync(BODY)),
    rawDeflate: withCoding('deflate', deflateRawSync(BODY)),
    brotli: withCoding('br', brotliCompressSync(BODY)),
    notACoding: withCoding('UTF-8', Buffer.from(BODY)),
    shortRedirect: (socket, head) =>
      socket.end(
        head.includes('/b ') ? `${OK}\r\n${BODY}` : 'HTTP/1.1 301 Moved\r\nLocation: /b\r\nContent-Length: 500\r\n\r\n',
      ),
    staleSocket: (socket, head, requestNumber) => {
      if (requestNumber > 1) socket.destroy();
      else
        socket.write(
          head.includes('/b ')
            ? `${OK}${LENGTH}\r\n${BODY}`
            : 'HTTP/1.1 302 Found\r\nLocation: /b\r\nContent-Length: 0\r\n\r\n',
        );
    },
  };
  expect(await checkResponses(responses)).toEqual(mapAllTo(responses, 'ok Page'));
});

testConcurrently('an endless body or a decompression bomb does not stall the run', async () => {
  const createEndlessHandler = (start, chunk) => (socket) => {
    socket.write(start);
    const timer = setInterval(() => socket.write(chunk), 20);
    socket.once('close', () => clearInterval(timer));
  };
  const responses = {
    stream: createEndlessHandler('HTTP/1.1 200 OK\r\nContent-Type: audio/mpeg\r\n\r\n', 'x'),
    trickle: createEndlessHandler(`${OK}\r\n`, ' '),
    flood: createEndlessHandler(`${OK}\r\n<script>`, 'x'.repeat(200_000)),
    stalled: (socket) => socket.write(`${OK}Content-Length: 500\r\n\r\n<html>`),
    bomb: withCoding('gzip', gzipSync(Buffer.alloc(40_000_000, ' '), { level: 1 })),
  };
  expect(await checkResponses(responses, { timeout: '3s' })).toEqual(mapAllTo(responses, 'ok'));
});

testConcurrently('a non-HTTP response is broken, and a timeout or a reset is unverified', async () => {
  const responses = { ssh: 'SSH-2.0-server\r\n', reset: (socket) => socket.resetAndDestroy(), empty: '', silent() {} };
  expect(await checkResponses(responses, { timeout: '3s' })).toEqual({
    ssh: 'broken bad_response',
    reset: 'unverified unreachable',
    empty: 'unverified unreachable',
    silent: 'unverified timeout',
  });
});

testConcurrently('--method head repeats with GET unless the HEAD result is ok', async () => {
  const network = new MockNetwork();
  const overrideHead = (onHeaders) => (request, response) =>
    (request.method === 'HEAD' ? onHeaders : reply(200))(request, response);
  const site = await network.site('http://a.test', {
    '/fine': 200,
    '/missing': overrideHead(reply(404)),
    '/crashes': overrideHead(reply(500)),
    '/hangs': overrideHead(() => {}),
    '/misleads': overrideHead(redirect('/gone')),
    '/overloaded': overrideHead(reply(503)),
  });
  const okEntries = ['fine', 'missing', 'crashes', 'hangs', 'misleads', 'overloaded'].map((name) => [
    `http://a.test/${name}`,
    'ok',
  ]);

  await network.expectVerdicts(
    { ...Object.fromEntries(okEntries), 'http://a.test/gone': 'broken http_error' },
    { method: 'head', timeout: '2s' },
  );
  expect(site.requests.filter(({ path }) => path === '/fine')).toMatchObject([{ method: 'HEAD' }]);
});

testConcurrently('--method head reuses its connections', async () => {
  const network = new MockNetwork();
  await network.site('http://a.test', { '*': reply(200, '', { 'content-length': '500' }), '/robots.txt': 404 });
  const rows = await network.check(createNumberedUrls('http://a.test/', 20), { method: 'head', perHost: 1 });

  expect(countVerdicts(rows)).toEqual({ ok: 20 });
  expect(network.connections).toHaveLength(1);
});

for (const timing of ['with its head', 'before the next response']) {
  testConcurrently(`a body that is sent for HEAD ${timing} changes no other row`, async () => {
    const network = new MockNetwork();
    await network.raw('http://a.test', (socket, head) => {
      const responseHead = `HTTP/1.1 ${head.includes('/here') ? 200 : 404} X\r\n${LENGTH}\r\n`;
      const deferredBody = socket.deferredBody ?? '';
      socket.deferredBody = head.startsWith('HEAD') && timing !== 'with its head' ? BODY : '';
      socket.write(deferredBody + responseHead + (socket.deferredBody ? '' : BODY));
    });
    const expected = createNumberedUrls('', 6).flatMap((number) => [
      [`http://a.test/here${number}`, 'ok'],
      [`http://a.test/here${number}/too`, 'ok'],
      [`http://a.test/gone${number}`, 'broken http_error'],
    ]);
    const rows = await network.expectVerdicts(Object.fromEntries(expected), { method: 'head', perHost: 1 });
    expect(rows.filter(({ verdict, detail }) => verdict === 'ok' && detail)).toEqual([]);
  });
}

testConcurrently('requests accept HTML and have a User-Agent', async () => {
  const network = new MockNetwork();
  const site = await network.site('http://a.test', { '*': 200 });
  await network.check(['http://a.test/']);
  const [{ headers }] = site.requests;
  expect(headers).toMatchObject({ host: 'a.test', accept: expect.stringMatching(/^text\/html/) });
  expect(headers['user-agent']).toMatch(/linkledger\/\d/);
});
