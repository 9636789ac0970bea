import { expect } from 'vitest';
import { writePemFile } from '../support/certificates.js';
import { testConcurrently } from '../support/concurrent-test.js';
import { runCrawl } from '../support/crawls.js';
import { html, redirect, reply } from '../support/http-server.js';
import { MockNetwork } from '../support/mock-network.js';

testConcurrently("a Location's fragment is in final_url, and its page is still one row", async () => {
  const network = new MockNetwork();
  await network.site('http://a.test', {
    '/': html('Home', '/old'),
    '/old': redirect('/help#shipping', 301),
    '/help': html('Help', '/deep'),
    '/deep': html('Deep', '/'),
  });
  const { rows, outcomes } = await runCrawl('http://a.test/', {}, network.runEnvironment);

  expect(outcomes).toEqual({ '/': 'ok', '/old': 'ok', '/help': 'ok', '/deep': 'ok' });
  expect(rows['/old'].final_url).toBe('http://a.test/help#shipping');
  expect(rows['/help'].final_url).toBe('http://a.test/help');
});

testConcurrently("an http link on an HSTS site works although the site's port 80 is closed", async () => {
  const network = new MockNetwork();
  await network.site('https://a.test', {
    '/': reply(200, html('Home', 'http://a.test/page', 'http://a.test/gone'), {
      'strict-transport-security': 'max-age=60',
    }),
    '/page': html('Page', '/'),
  });
  const { outcomes } = await runCrawl(
    'https://a.test/',
    { caFile: writePemFile(await network.root) },
    network.runEnvironment,
  );

  expect(outcomes).toMatchObject({ 'http://a.test/page': 'ok', 'http://a.test/gone': 'http_error' });
});

testConcurrently('a crawl checks what an Early Hints response preloads', async () => {
  const network = new MockNetwork();
  await network.site('http://a.test', {
    '/': (request, response) => {
      response.writeEarlyHints({ link: '</gone.css>; rel=preload; as=style' });
      reply(200, html('Home', '/'))(request, response);
    },
  });
  expect((await runCrawl('http://a.test/', {}, network.runEnvironment)).outcomes).toEqual({
    '/': 'ok',
    '/gone.css': 'http_error',
  });
});
