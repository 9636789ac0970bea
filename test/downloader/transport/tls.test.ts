import { getDiffieHellman } from 'node:crypto';
import { expect } from 'vitest';
import { createCertificate, writePemFile } from '../../support/certificates.js';
import { testConcurrently } from '../../support/concurrent-test.js';
import { html, reply, startSite } from '../../support/http-server.js';
import { MockNetwork } from '../../support/mock-network.js';
import { createTempDirectory, readCsv, runProgram } from '../../support/program.js';

const PAGE = { '*': html('Page') };

async function createInvalidCertificateNetwork() {
  const network = new MockNetwork();
  const issuer = await network.root;
  await network.site('https://self.test', PAGE, await createCertificate({ names: ['self.test'] }));
  await network.site(
    'https://expired.test',
    PAGE,
    await createCertificate({ names: ['expired.test'], issuer, days: [-9, -1] }),
  );
  await network.site(
    'https://early.test',
    PAGE,
    await createCertificate({ names: ['early.test'], issuer, days: [1, 9] }),
  );
  await network.site('https://wrong.test', PAGE, await createCertificate({ names: ['other.test'], issuer }));
  return network;
}

testConcurrently('each certificate or handshake error has its own reason', async () => {
  const network = await createInvalidCertificateNetwork();
  await network.site('https://no-cipher.test', PAGE, { maxVersion: 'TLSv1.2', ciphers: 'ECDHE-ECDSA-AES128-CCM' });
  await network.expectVerdicts({
    'https://no-cipher.test/': 'broken tls_failed',
    'https://self.test/': 'broken tls_untrusted',
    'https://expired.test/': 'broken tls_expired',
    'https://early.test/': 'broken tls_expired',
    'https://wrong.test/': 'broken tls_wrong_host',
  });
});

testConcurrently("a certificate must match the URL's host, not the IP address of the socket", async () => {
  const network = new MockNetwork();
  const issuer = await network.root;
  const serveHost = async (host, name) =>
    network.site(`https://${host}`, PAGE, await createCertificate({ names: [name], issuer }));
  for (const ipAddress of ['11.1.0.1', '11.1.0.2']) network.names.set(ipAddress, [ipAddress]);
  await serveHost('named.test', '127.0.0.1');
  await serveHost('dotted.test.', 'dotted.test');
  await serveHost('11.1.0.1', '11.1.0.1');
  await serveHost('11.1.0.2', '127.0.0.1');
  await network.expectVerdicts({
    'https://named.test/': 'broken tls_wrong_host',
    'https://dotted.test./': 'ok',
    'https://11.1.0.1/': 'ok',
    'https://11.1.0.2/': 'broken tls_wrong_host',
  });
});

testConcurrently('--insecure applies only to the listed hosts', async () => {
  await (await createInvalidCertificateNetwork()).expectVerdicts(
    {
      'https://self.test/': 'ok',
      'https://expired.test/': 'ok',
      'https://early.test/': 'broken tls_expired',
      'https://wrong.test/': 'broken tls_wrong_host',
    },
    { insecure: ['Self.test', 'expired.test:443', 'early.test:8443'] },
  );
});

testConcurrently('a private authority is trusted only through --ca-file, which must hold certificates', async () => {
  const network = new MockNetwork();
  const site = await network.site('https://a.test', PAGE);
  await network.expectVerdicts({ 'https://a.test/': 'broken tls_untrusted' }, { caFile: undefined });
  expect(site.requests).toEqual([]);
  await network.expectVerdicts({ 'https://a.test/': 'ok' });
  await expect(network.check(['https://a.test/'], { caFile: writePemFile({ cert: 'text' }) })).rejects.toThrow(/PEM/);
  const damaged = writePemFile({ cert: '-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n' });
  await expect(network.check(['https://a.test/'], { caFile: damaged })).rejects.toThrow(/PEM/);
});

testConcurrently("the system's root certificates are trusted, including a company's private root", async () => {
  const root = await createCertificate();
  const { port } = await startSite(PAGE, await createCertificate({ names: ['localhost'], issuer: root }));
  const launchOptions = {
    input: `https://localhost:${port}/\n`,
    cwd: createTempDirectory(),
    env: { SSL_CERT_FILE: writePemFile(root) },
  };
  await runProgram(['check', '-'], launchOptions);
  expect(readCsv(launchOptions.cwd, 'output/list/results.csv')).toMatchObject([{ verdict: 'ok' }]);
});

testConcurrently('a missing intermediate certificate is fetched, and the chain is then verified in full', async () => {
  const network = new MockNetwork();
  const upper = await createCertificate({ issuer: await network.root });
  const lower = await createCertificate({ issuer: upper, issuerUrl: 'http://ca.test/upper' });
  const unknownRoot = await createCertificate();
  const untrustedIssuer = await createCertificate({ issuer: unknownRoot, issuerUrl: 'http://ca.test/unknownRoot' });
  const published = Object.entries({ upper, lower, unknownRoot, untrustedIssuer });
  await network.site(
    'http://ca.test',
    Object.fromEntries(published.map(([name, { der }]) => [`/${name}`, reply(200, der)])),
  );
  network.names.set('inner.test', ['10.0.0.1']);
  const privateSite = await network.site('http://inner.test', reply(200, upper.der));
  const serveHost = async (host, issuer, issuerUrl, certificateOptions = {}) =>
    network.site(
      `https://${host}`,
      PAGE,
      await createCertificate({ names: [host], issuer, issuerUrl, ...certificateOptions }),
    );
  await serveHost('one.test', upper, 'http://ca.test/upper');
  await serveHost('two.test', lower, 'http://ca.test/lower');
  await serveHost('wrong.test', upper, 'http://ca.test/upper', { names: ['other.test'] });
  await serveHost('own-root.test', unknownRoot, 'http://ca.test/unknownRoot');
  await serveHost('own-chain.test', untrustedIssuer, 'http://ca.test/untrustedIssuer');
  await serveHost('unpublished.test', upper, 'http://ca.test/gone');
  await serveHost('inward.test', upper, 'http://inner.test/');

  const [firstRow] = await network.expectVerdicts({
    'https://one.test/': 'ok',
    'https://two.test/': 'ok',
    'https://wrong.test/': 'broken tls_wrong_host',
    'https://own-root.test/': 'broken tls_untrusted',
    'https://own-chain.test/': 'broken tls_untrusted',
    'https://unpublished.test/': 'unverified incomplete_chain',
    'https://inward.test/': 'unverified incomplete_chain',
  });
  expect(firstRow.detail).toMatch(/intermediate certificate/);
  expect(privateSite.requests).toEqual([]);
});

testConcurrently('a handshake that a browser might complete is never broken', async () => {
  const network = new MockNetwork();
  await network.site('https://dhe-first.test', PAGE, {
    ...(await createCertificate({ names: ['dhe-first.test'], issuer: await network.root, isRsa: true })),
    maxVersion: 'TLSv1.2',
    ciphers: 'DHE-RSA-AES128-GCM-SHA256:ECDHE-RSA-AES128-GCM-SHA256:@SECLEVEL=0',
    honorCipherOrder: true,
    dhparam: createWeakDhParameters(),
  });
  await network.site('https://old.test', PAGE, {
    minVersion: 'TLSv1',
    maxVersion: 'TLSv1',
    ciphers: 'ALL:@SECLEVEL=0',
  });
  await network.site('https://client.test', PAGE, {
    requestCert: true,
    rejectUnauthorized: true,
    maxVersion: 'TLSv1.2',
  });
  await network.site('https://client13.test', PAGE, { requestCert: true, rejectUnauthorized: true });
  await network.site('https://h2-only.test', PAGE, { ALPNProtocols: ['h2'] });
  await network.raw('https://closes.test', (socket) => socket.end());

  await network.expectVerdicts({
    'https://dhe-first.test/': 'ok',
    'https://old.test/': 'unverified legacy_tls',
    'https://client.test/': 'unverified login_required',
    'https://client13.test/': 'unverified login_required',
    'https://h2-only.test/': 'unverified unreachable',
    'https://closes.test/': 'unverified unreachable',
  });
});

/** Returns the 1024-bit Oakley group, as a DER sequence of its prime and the generator 2. */
function createWeakDhParameters() {
  const der = Buffer.from(`30818702818100${getDiffieHellman('modp2').getPrime('hex')}020102`, 'hex');
  return `-----BEGIN DH PARAMETERS-----\n${der.toString('base64')}\n-----END DH PARAMETERS-----\n`;
}
