import { rmSync } from 'node:fs';
import { extname } from 'node:path';
import { afterTest } from './concurrent-test.js';
import type { FaultInjector } from './fault-injector.js';
import { writeTree } from './file-tree.js';
import { startFtpServer } from './ftp-server.js';
import { html, startSite } from './http-server.js';
import { createSeededRandom } from './seeded-random.js';

const TYPES = { '.css': 'text/css', '.js': 'text/javascript', '.png': 'image/png', '.xml': 'application/xml' };

const createResponse = (status, text, headers = {}) => ({
  status,
  body: Buffer.from(text),
  headers: { 'content-type': 'text/html', ...headers },
});

/** Starts a random site, served over HTTP and FTP, and the other sites that it links to. */
export async function startRandomSite(seed: number, pageCount: number, faultInjector: FaultInjector) {
  const { below, pick } = createSeededRandom(`world ${seed}`);
  const externalSites = await Promise.all(
    [0, 1].map((index) => startSite(faultInjector.http(`other${index}`, getExternalResponse))),
  );
  const tree: Record<string, string> = {};
  const site = await startSite(faultInjector.http('site', (path) => getSiteResponse(tree, path)));

  const paths = Array.from({ length: pageCount }, (_, index) => `part${index % 4}/page${index}.html`);
  const createExternalUrl = () =>
    `${pick(externalSites).origin}/${pick(['fine', 'fine', 'gone', 'moved', 'secret'])}${below(pageCount)}`;
  const links = [
    () => `/${pick(paths)}`,
    () => `/${pick(paths)}#${pick(['top-of-page', 'nowhere'])}`,
    () => `/moved/${pick(paths)}`,
    () => `/missing${below(9)}`,
    createExternalUrl,
  ];
  for (const [index, path] of paths.entries()) {
    const text = `<p id="top-of-page">${'Some words. '.repeat(pick([1, 100, 3000]))}`;
    const anchors = Array.from({ length: 3 }, () => `<a href="${pick(links)()}">on</a>`).join('');
    tree[path] = `${html(`The page numbered ${index}`)}${text}${anchors}<img src="/images/${index}.png">`;
    if (below(5) > 0) tree[`images/${index}.png`] = 'a picture';
  }
  const assets = '<link rel="stylesheet" href="/style.css"><script src="/app.js"></script>';
  Object.assign(tree, {
    'index.html': html('Home', ...paths.slice(0, pageCount / 3)) + assets,
    'style.css': 'p { color: teal } body { background: url(/images/paper.png) }',
    'app.js': 'document.images[0].src = "/images/scripted.png";',
    'images/paper.png': 'a picture',
    'images/scripted.png': 'a picture',
    'old/deep/unused.png': 'a picture',
    '.htaccess': 'ErrorDocument 404 /old/sorry.html\n',
    'old/sorry.html': html('Sorry'),
    'robots.txt': `User-agent: *\nDisallow: /${paths[1]}\nSitemap: ${site.origin}/map.xml\n`,
    'map.xml': `<urlset>${paths
      .slice(-3)
      .map((path) => `<url><loc>${site.origin}/${path}</loc></url>`)
      .join('')}</urlset>`,
  });
  const root = writeTree(tree);
  const ftp = await startFtpServer(root, { mlsd: below(2) === 0, script: faultInjector.ftp });
  afterTest(() => {
    ftp.close();
    rmSync(root, { recursive: true, force: true });
  });
  const list = paths.flatMap((path) => [
    `${site.origin}/${path}`,
    new URL(pick(links)(), site.origin).href,
    createExternalUrl(),
  ]);
  return { origin: site.origin, source: ftp.address, list };
}

function getSiteResponse(tree, path) {
  if (path.startsWith('/moved/')) return createResponse(301, 'Moved', { location: path.replace('/moved', '') });
  const text = tree[path === '/' ? 'index.html' : path.slice(1)];
  if (text === undefined) return createResponse(404, html('Nothing lives here'));
  const type = path === '/robots.txt' ? 'text/plain' : (TYPES[extname(path)] ?? 'text/html');
  return createResponse(200, text, { 'content-type': type });
}

function getExternalResponse(path) {
  if (path === '/robots.txt')
    return createResponse(200, 'User-agent: *\nDisallow: /secret\n', { 'content-type': 'text/plain' });
  if (path.startsWith('/moved')) return createResponse(302, 'Moved', { location: path.replace('moved', 'fine') });
  return /^\/(fine|secret)/.test(path)
    ? createResponse(200, html(`Elsewhere at ${path}`))
    : createResponse(410, html('Gone for good'));
}
