import { expect } from 'vitest';
import { createCertificate } from '../support/certificates.js';
import { testConcurrently } from '../support/concurrent-test.js';
import { html, redirect, reply } from '../support/http-server.js';
import { countVerdicts, createNumberedUrls, MockNetwork, SILENT } from '../support/mock-network.js';

const PAGE = { '*': html('Page') };

testConcurrently('a URL is normalized and encoded as a browser does it', async () => {
  const network = new MockNetwork();
  const paths = ['/f%23-notes', '/pkg/a%2Fb', '/q/%3F', '/50%-off', '/a', '/empty?', '/%C3%BC', '//twice'];
  await network.site('http://a.test', Object.fromEntries(paths.map((path) => [path, html('Page')])));
  await network.site('http://xn--bcher-kva.test', PAGE);
  await network.site('http://my_blog.test', PAGE);

  await network.expectVerdicts({
    ...Object.fromEntries(paths.map((path) => [`http://a.test${path}`, 'ok'])),
    '\u200bHTTP://A.test/a\u00a0': 'ok',
    'http://a.test/ü': 'ok',
    'http://bücher.test/': 'ok',
    'http://my_blog.test/': 'ok',
    'http://[your-host]/x': 'invalid not_a_url',
    'mailto:info@a.test': 'skipped unsupported_scheme',
    '': 'invalid empty',
  });
});

testConcurrently(
  'a URL without a scheme is tried over https, then http, and an explicit https is never downgraded',
  async () => {
    const network = new MockNetwork();
    await network.site('https://secure.test:8443', PAGE);
    await network.site('http://plain.test', PAGE);
    await network.site('http://plain.test:8080', PAGE);

    const rows = await network.expectVerdicts({
      'secure.test:8443/a': 'ok',
      'plain.test': 'ok',
      'plain.test:8080/a': 'ok',
      'https://plain.test/': 'broken refused',
      'https://plain.test:8080/': 'broken tls_failed',
    });
    expect(rows.slice(0, 2)).toMatchObject([
      { finalUrl: 'https://secure.test:8443/a' },
      { finalUrl: 'http://plain.test/', detail: 'Over https: plain.test refuses connections.' },
    ]);
  },
);

testConcurrently(
  'when both schemes fail, the later stage is reported, and a timeout outranks ECONNREFUSED',
  async () => {
    const network = new MockNetwork();
    await network.site(
      'https://expired.test',
      PAGE,
      await createCertificate({ names: ['expired.test'], issuer: await network.root, days: [-9, -1] }),
    );
    await network.site('http://missing.test', {});
    network.open('http://slow.test', SILENT);

    const rows = await network.expectVerdicts(
      {
        'expired.test': 'broken tls_expired',
        'missing.test/a': 'broken http_error',
        'slow.test': 'unverified timeout',
      },
      { timeout: '3s' },
    );
    expect(rows[2].detail).toBe('No response from slow.test within 3 s. Over https: slow.test refuses connections.');
  },
);

testConcurrently('a site that rate-limits https requests is not retried over http', async () => {
  const network = new MockNetwork();
  await network.site('https://a.test', reply(429, '', { 'retry-after': '86400' }));
  const httpSite = await network.site('http://a.test', {});

  expect(countVerdicts(await network.check(createNumberedUrls('a.test/', 20)))).toEqual({
    'unverified rate_limited': 20,
  });
  expect(httpSite.requests).toEqual([]);
});

testConcurrently('a failing host gets its working www variant as the suggestion', async () => {
  const network = new MockNetwork();
  for (const name of ['unknown', 'closed', 'wrong'])
    await network.site(`https://www.${name}.test`, { '/a': html('Page') });
  await network.site('https://www.parked.test', { '*': html('This domain is for sale') });
  network.open('https://closed.test', 'ECONNREFUSED');
  await network.site(
    'https://wrong.test',
    PAGE,
    await createCertificate({ names: ['www.wrong.test'], issuer: await network.root }),
  );
  await network.site('http://wrong.test', redirect('https://wrong.test/a'));

  const rows = await network.expectVerdicts({
    'unknown.test/a': 'broken no_such_host',
    'https://closed.test/a': 'broken refused',
    'wrong.test/a': 'broken tls_wrong_host',
    'unknown.test/missing': 'broken no_such_host',
    'parked.test': 'broken no_such_host',
  });
  const wwwVariants = ['unknown', 'closed', 'wrong'].map((name) => `https://www.${name}.test/a`);
  expect(rows.map((row) => row.suggestion)).toEqual([...wwwVariants, '', '']);
});

testConcurrently('a public URL may not redirect to a private IP address in any notation', async () => {
  const network = new MockNetwork();
  network.names
    .set('inner.test', ['10.0.0.1'])
    .set('lan.test', ['192.168.0.1'])
    .set('mixed.test', ['11.9.9.9', '10.0.0.1']);
  const redirectToPath = (request, response) => redirect(decodeURIComponent(request.url.slice(1)))(request, response);
  const privateSite = await network.site('http://inner.test', PAGE);
  await network.site('http://mixed.test', PAGE);
  await network.site('http://public.test', { '/robots.txt': redirect('http://inner.test/'), '*': redirectToPath });
  await network.site('http://lan.test', { '/robots.txt': 404, '*': redirectToPath });
  const privateHosts = ['127.0.0.1', '[::1]', '[::ffff:a00:1]', '169.254.7.7', '100.64.0.1', '0.0.0.0', '[fd00::1]'];
  for (const host of privateHosts)
    network.names.set(new URL(`http://${host}`).hostname.replace(/[[\]]/g, ''), [host.replace(/[[\]]/g, '')]);
  const createRedirectUrl = (host, target) => `http://${host}/${encodeURIComponent(target)}`;

  await network.expectVerdicts({
    ...Object.fromEntries(
      [...privateHosts, '2130706433', 'inner.test'].map((host) => [
        createRedirectUrl('public.test', `http://${host}/`),
        'skipped private_address',
      ]),
    ),
    [createRedirectUrl('lan.test', createRedirectUrl('public.test', 'http://inner.test/'))]: 'skipped private_address',
    [createRedirectUrl('public.test', 'http://mixed.test/')]: 'ok',
  });
  expect(network.connections.filter((endpoint) => !/^(11|192)\./.test(endpoint))).toEqual([]);
  await network.expectVerdicts({ 'http://inner.test/': 'skipped private_address' }, {}, { denyPrivateIp: true });
  expect(privateSite.requests).toEqual([]);

  await network.expectVerdicts({
    'http://inner.test/': 'ok',
    [createRedirectUrl('lan.test', 'http://inner.test/')]: 'ok',
  });
  await network.expectVerdicts(
    { [createRedirectUrl('public.test', 'http://inner.test/')]: 'ok' },
    { allowPrivate: true },
  );
});
