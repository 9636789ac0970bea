import { constants, createSecureServer, type Http2ServerRequest, type Http2ServerResponse } from 'node:http2';
import { setTimeout } from 'node:timers/promises';
import { expect } from 'vitest';
import { createCertificate } from '../../support/certificates.js';
import { testConcurrently } from '../../support/concurrent-test.js';
import { html, listen } from '../../support/http-server.js';
import { countVerdicts, createNumberedUrls, MockNetwork } from '../../support/mock-network.js';

const HTML = { 'content-type': 'text/html' };

async function startHttp2Site(
  handle: (request: Http2ServerRequest, response: Http2ServerResponse) => unknown,
  allowHTTP1 = false,
) {
  const network = new MockNetwork();
  const certificate = await createCertificate({ names: ['h2.test'], issuer: await network.root });
  const server = createSecureServer({ ...certificate, allowHTTP1 }, (request, response) =>
    request.url === '/robots.txt' ? response.writeHead(404).end() : handle(request, response),
  );
  network.open('https://h2.test', (await listen(server)).port);
  return network;
}

testConcurrently('a server that offers only HTTP/2 is checked within --per-host', async () => {
  const load = { current: 0, peak: 0 };
  const network = await startHttp2Site(async ({ url }, response) => {
    load.peak = Math.max(load.peak, ++load.current);
    await setTimeout(10);
    load.current--;
    if (url === '/old') response.writeHead(301, { location: Buffer.from('/münze').toString('latin1') }).end();
    else response.writeHead(url === '/gone' ? 404 : 200, HTML).end(html('Page', '/'));
  });
  const urls = ['https://h2.test/old', 'https://h2.test/gone', ...createNumberedUrls('https://h2.test/', 20)];
  const rows = await network.check(urls, { perHost: 2 });

  expect(countVerdicts(rows)).toEqual({ ok: 21, 'broken http_error': 1 });
  expect(rows[0]).toMatchObject({ finalUrl: 'https://h2.test/m%C3%BCnze', title: 'Page' });
  expect(load.peak).toBeLessThanOrEqual(2);
  expect(network.connections.length).toBeLessThanOrEqual(6);
});

testConcurrently('HTTP/2 is used only after a server refuses HTTP/1.1', async () => {
  const network = await startHttp2Site(({ url, httpVersion }, response) => {
    const status = url === '/strict' && httpVersion !== '2.0' ? 505 : 200;
    response.writeHead(status, HTML).end(html(`Version ${httpVersion}`, '/'));
  }, true);
  expect(await network.check(['https://h2.test/any'])).toMatchObject([{ verdict: 'ok', title: 'Version 1.1' }]);
  expect(await network.check(['https://h2.test/strict'])).toMatchObject([{ verdict: 'ok', title: 'Version 2.0' }]);
});

type Abort = (stream: Http2ServerRequest['stream']) => void;
const ABORTS: Record<string, Abort> = {
  'resets the stream': (stream) => stream.close(constants.NGHTTP2_INTERNAL_ERROR),
  'cancels the stream': (stream) => stream.close(constants.NGHTTP2_CANCEL),
  'destroys the session': (stream) => stream.session?.destroy(),
  'sends GOAWAY': (stream) => stream.session?.goaway(),
  'stops sending': () => {},
};

for (const [description, abort] of Object.entries(ABORTS)) {
  testConcurrently(
    `a server that ${description} never gives a complete response`,
    async () => {
      const network = await startHttp2Site(async ({ url, stream }, response) => {
        if (url === '/body') response.writeHead(200, HTML).write('<html><head>');
        await setTimeout(50);
        abort(stream);
      });
      const [head, body] = await network.check(['https://h2.test/head', 'https://h2.test/body'], { timeout: '2s' });
      expect(head.verdict).toBe('unverified');
      expect(`${body.verdict} ${body.detail}`).toMatch(/^unverified|sent a truncated body/);
    },
    60_000,
  );
}
