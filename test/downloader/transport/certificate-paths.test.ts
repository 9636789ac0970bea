import { X509Certificate, X509Certificates } from '@peculiar/x509';
import { createCertificate } from '../../support/certificates.js';
import { testConcurrently } from '../../support/concurrent-test.js';
import { html, reply } from '../../support/http-server.js';
import { MockNetwork } from '../../support/mock-network.js';

type Certificate = Awaited<ReturnType<typeof createCertificate>>;

/** Serves `host` with a leaf from `issuer`, followed by `chain`. */
async function serveChain(
  network: MockNetwork,
  host: string,
  issuer: Certificate,
  chain: Certificate[],
  issuerUrl?: string | string[],
) {
  const { key, cert } = await createCertificate({ names: [host], issuer, issuerUrl });
  await network.site(
    `https://${host}`,
    { '*': html('Page', '/') },
    { key, cert: cert + chain.map((link) => link.cert).join('') },
  );
}

testConcurrently('a valid path is found when the chain that the server sends does not verify', async () => {
  const network = new MockNetwork();
  const root = await network.root;
  const retiredRoot = await createCertificate();
  const valid = await createCertificate({ issuer: root });
  const expired = await createCertificate({ issuer: root, reissues: valid, days: [-9, -1] });
  const crossSigned = await createCertificate({ issuer: retiredRoot, reissues: valid });
  await network.site('http://ca.test', { '/valid': reply(200, valid.der), '/expired': reply(200, expired.der) });
  await serveChain(network, 'stale.test', valid, [expired], 'http://ca.test/valid');
  await serveChain(network, 'cross.test', valid, [crossSigned], 'http://ca.test/valid');
  await serveChain(network, 'retired-root.test', valid, [crossSigned, retiredRoot], 'http://ca.test/valid');
  await serveChain(network, 'both.test', valid, [crossSigned, valid]);
  await serveChain(network, 'second-url.test', valid, [], ['http://ca.test/gone', 'http://ca.test/valid']);
  await serveChain(network, 'only-expired.test', valid, [expired], 'http://ca.test/expired');
  await serveChain(network, 'only-cross.test', valid, [crossSigned, retiredRoot]);
  await serveChain(network, 'unpublished.test', valid, [expired], 'http://ca.test/gone');

  await network.expectVerdicts({
    'https://stale.test/': 'ok',
    'https://cross.test/': 'ok',
    'https://retired-root.test/': 'ok',
    'https://both.test/': 'ok',
    'https://second-url.test/': 'ok',
    'https://only-expired.test/': 'broken tls_expired',
    'https://only-cross.test/': 'broken tls_untrusted',
    'https://unpublished.test/': 'unverified incomplete_chain',
  });
});

testConcurrently('issuers are read from a CMS message, whose roots are not trusted', async () => {
  const network = new MockNetwork();
  const upper = await createCertificate({ issuer: await network.root });
  const lower = await createCertificate({ issuer: upper });
  const unknownRoot = await createCertificate();
  const untrusted = await createCertificate({ issuer: unknownRoot });
  const message = new X509Certificates();
  message.push(...[unknownRoot, untrusted, upper, lower].map(({ cert }) => new X509Certificate(cert)));
  const der = Buffer.from(message.export('raw'));
  await network.site('http://ca.test', {
    '/der.p7c': reply(200, der),
    '/pem.p7c': reply(200, `-----BEGIN PKCS7-----\n${der.toString('base64')}\n-----END PKCS7-----\n`),
    '/truncated.p7c': reply(200, der.subarray(0, 100)),
  });
  for (const name of ['der', 'pem', 'truncated']) {
    await serveChain(network, `${name}.test`, lower, [], `http://ca.test/${name}.p7c`);
  }
  await serveChain(network, 'untrusted.test', untrusted, [], 'http://ca.test/der.p7c');

  await network.expectVerdicts({
    'https://der.test/': 'ok',
    'https://pem.test/': 'ok',
    'https://truncated.test/': 'unverified incomplete_chain',
    'https://untrusted.test/': 'broken tls_untrusted',
  });
});

testConcurrently('a host matches only a subjectAltName, in which a wildcard is a whole label', async () => {
  const network = new MockNetwork();
  const issuer = await network.root;
  const page = { '*': html('Page', '/') };
  await network.site(
    'https://common.test',
    page,
    await createCertificate({ names: [], commonName: 'common.test', issuer }),
  );
  await network.site('https://www.part.test', page, await createCertificate({ names: ['w*.part.test'], issuer }));
  await network.site('https://www.whole.test', page, await createCertificate({ names: ['*.whole.test'], issuer }));
  await network.expectVerdicts({
    'https://common.test/': 'broken tls_wrong_host',
    'https://www.part.test/': 'broken tls_wrong_host',
    'https://www.whole.test/': 'ok',
  });
});
