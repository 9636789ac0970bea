// A private network on loopback: its own resolver, certificate authority and nginx. It needs namespaces of its own.
import { execFileSync, fork } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, copyFileSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { gzipSync } from 'node:zlib';
import { buildSync } from 'esbuild';

/** Real sites, from Debian's packages. */
export const SITE_DIRECTORIES = {
  python: '/usr/share/doc/python3.11/html',
  postgres: '/usr/share/doc/postgresql-doc-15/html',
  java: '/usr/share/doc/openjdk-17-jre-headless/api',
};
/** An ordinary page, of 46 KB and 8 KB gzipped. */
const PAGE = join(SITE_DIRECTORIES.python, 'library/bisect.html');
const SYSTEM_ROOTS = '/etc/ssl/certs/ca-certificates.crt';

/** The start page, and two trees of six levels. */
export const TREE_PAGES = 1 + 2 * 111_111;
export const HUB_LINKS = 100_000;
export const APP_VIEWS = 200;
const LINKS_PER_VIEW = 5;

export async function startMockNetwork(directory) {
  const run = (...command) => execFileSync(command[0], command.slice(1), { cwd: directory, stdio: 'pipe' });
  const write = (name, content) => writeFileSync(join(directory, name), content);
  const read = (name) => readFileSync(join(directory, name), 'utf8');

  run('ip', 'link', 'set', 'lo', 'up');
  run('sysctl', 'net.ipv4.tcp_tw_reuse=1', 'net.ipv4.ip_local_port_range=10000 65000', 'net.core.somaxconn=65535');
  write('resolv.conf', 'nameserver 127.0.0.1\n');
  run('mount', '--bind', 'resolv.conf', '/etc/resolv.conf');

  for (const name of Object.keys(process.env)) if (/_proxy$/i.test(name)) delete process.env[name];
  // OpenSSL's own defaults, so that a handshake costs the same on every system.
  process.env.OPENSSL_CONF = '/dev/null';
  const caExtensions = ['basicConstraints=critical,CA:TRUE', 'keyUsage=keyCertSign'];
  issueCertificate(run, 'root', undefined, caExtensions);
  issueCertificate(run, 'middle', 'root', caExtensions);
  issueCertificate(run, 'leaf', 'middle', ['subjectAltName=DNS:*.web.bench']);
  write('chain.pem', read('leaf.pem') + read('middle.pem'));
  write('roots.pem', readFileSync(SYSTEM_ROOTS, 'utf8') + read('root.pem'));
  run('mount', '--bind', 'roots.pem', SYSTEM_ROOTS);
  process.env.NODE_EXTRA_CA_CERTS = join(directory, 'root.pem');
  process.env.SSL_CERT_FILE = process.env.CURL_CA_BUNDLE = join(directory, 'roots.pem');

  mkdirSync(join(directory, 'pages'));
  write('pages/page.html', readFileSync(PAGE));
  write('pages/page.html.gz', gzipSync(readFileSync(PAGE)));
  write('pages/robots.txt', 'User-agent: *\nDisallow: /private/\n');
  const createLinks = (numbers) => numbers.map((number) => `<a href="${number}.html">Page ${number}</a>\n`).join('');
  write('pages/tree.web.bench.html', createLinks([1, 2]));
  write('pages/hub.web.bench.html', createLinks(Array.from({ length: HUB_LINKS }, (_, index) => 100_000 + index)));
  symlinkSync(SITE_DIRECTORIES.java, join(directory, 'site'));
  writeApp(join(directory, 'app'));
  copyFileSync(new URL('nginx.conf', import.meta.url), join(directory, 'nginx.conf'));
  chmodSync(directory, 0o755);
  run('nginx', '-p', `${directory}/`, '-c', 'nginx.conf', '-e', 'error.log');
  await once(fork(new URL('stub-servers.js', import.meta.url)), 'message');
}

/** Writes a single-page app whose views form a tree. */
function writeApp(directory) {
  const entryPoints = [fileURLToPath(new URL('app.js', import.meta.url))];
  buildSync({ entryPoints, outdir: directory, bundle: true, minify: true, format: 'esm' });
  writeFileSync(join(directory, 'index.html'), '<!doctype html><script type="module" src="/app.js"></script><body>');
  writeFileSync(join(directory, 'logo.svg'), '<svg xmlns="http://www.w3.org/2000/svg"/>');
  mkdirSync(join(directory, 'data'));
  for (let id = 0; id < APP_VIEWS; id++) {
    const childIds = Array.from({ length: LINKS_PER_VIEW }, (_, index) => LINKS_PER_VIEW * id + index + 1);
    const view = { title: `Item ${id}`, linkedIds: childIds.filter((childId) => childId < APP_VIEWS) };
    writeFileSync(join(directory, `data/${id}.json`), JSON.stringify(view));
  }
}

function issueCertificate(run, name, issuer, extensions) {
  const key = ['-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:P-256', '-nodes', '-keyout', `${name}.key`];
  const signer = issuer ? ['-CA', `${issuer}.pem`, '-CAkey', `${issuer}.key`] : [];
  const added = extensions.flatMap((extension) => ['-addext', extension]);
  run('openssl', 'req', '-x509', '-subj', `/CN=${name}`, ...key, ...signer, ...added, '-out', `${name}.pem`);
}
