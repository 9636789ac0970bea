import { utimesSync } from 'node:fs';
import { expect, test } from 'vitest';
import { closeAfterTest } from '../file-sources/helpers.js';
import { html } from '../support/http-server.js';
import { findSiteOrphans, publish } from '../support/published-site.js';
import { startOpenSsh, startPyftpdlib, startVsftpd } from './file-servers.js';

const TREE = {
  'index.html': html('Home', 'latest/a.pdf', 'b.pdf'),
  latest: { link: 'v2' },
  'v2/a.pdf': 'x',
  'b.pdf': { link: 'store/real.pdf' },
  'store/real.pdf': 'x',
  '.htaccess': 'ErrorDocument 403 /denied.html',
  'denied.html': '<img src="/img%20[old]/stop.png">',
  'img [old]/stop.png': 'x',
  'img [old]/planted.png': 'x',
};

test.each([
  ['vsftpd', startVsftpd, () => ({})],
  ['vsftpd in active mode', (directory) => startVsftpd(directory, { active: true }), () => ({ ftpActive: true })],
  ['vsftpd with TLS', (directory) => startVsftpd(directory, { tls: 'explicit' }), () => ({ insecure: '127.0.0.1' })],
  ['pyftpdlib', startPyftpdlib, () => ({})],
  ['OpenSSH', startOpenSsh, ({ options, keyFile }) => ({ knownHosts: options.knownHostsFile, keyFile })],
])('finds the one orphan among symlinks and referenced files on %s', async (_, startServer, getOptions) => {
  const site = await publish(TREE);
  const server = await closeAfterTest(startServer(site.root));
  expect(await findSiteOrphans(site, { files: server.address, ...getOptions(server) })).toMatchObject({
    sure: ['img [old]/planted.png'],
    unsure: ['denied.html', 'img [old]/stop.png'],
  });
});

test.each(['WEST+8', 'EAST-9:30'])(
  'distinguishes a new file from an old one on vsftpd in the zone %s',
  async (timeZone) => {
    const site = await publish({ 'index.html': html('Home'), 'old.pdf': 'x', 'new.pdf': 'x' });
    const server = await closeAfterTest(startVsftpd(site.root, { timeZone }));
    const futureTime = new Date(Date.now() + 600_000);
    utimesSync(`${site.root}/new.pdf`, futureTime, futureTime);
    expect((await findSiteOrphans(site, { files: server.address })).why).toEqual({
      'old.pdf': 'Nothing in use refers to it.',
      'new.pdf': 'It was changed after the crawl began.',
    });
  },
);
