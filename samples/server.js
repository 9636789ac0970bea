import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import serveStatic from 'serve-static';

export const SITE_DIRECTORY = fileURLToPath(new URL('site', import.meta.url));
/** The port in the URLs of links.csv, robots.txt and sitemap.xml. */
export const DEFAULT_PORT = 8417;

const REDIRECTS = new Map([
  ['/catalogue', '/seeds.html'],
  ['/newsletter', '/newsletter/latest'],
  ['/newsletter/latest', '/newsletter'],
]);
const MEDIA_TYPE_BY_TEMPLATE_PATH = new Map([
  ['/robots.txt', 'text/plain'],
  ['/sitemap.xml', 'application/xml'],
]);
const NOT_FOUND = '<!doctype html><title>Page not found</title><h1>Page not found</h1>';
const HTML = { 'content-type': 'text/html' };
const serveFile = serveStatic(SITE_DIRECTORY);

/** Serves the sample site on loopback, on any free port if DEFAULT_PORT is in use. */
export async function serveSample() {
  const server = createServer(handleRequest);
  const listen = (port) => once(server.listen(port, '127.0.0.1'), 'listening');
  await listen(DEFAULT_PORT).catch(() => listen(0));
  return { port: server.address().port, close: () => server.close().closeAllConnections() };
}

/** Returns the text of a sample file, with `port` in its URLs. */
export function readForPort(path, port) {
  return readFileSync(path, 'utf8').replaceAll(`:${DEFAULT_PORT}/`, `:${port}/`);
}

function handleRequest(request, response) {
  const [path] = request.url.split('?');
  if (REDIRECTS.has(path)) return response.writeHead(301, { location: REDIRECTS.get(path) }).end();
  if (path.startsWith('/members/')) return response.writeHead(401, { 'www-authenticate': 'Basic realm="Loans"' }).end();
  // Like many real calendars, this one responds with 200 for a deleted event.
  if (path.startsWith('/events/')) return response.writeHead(200, HTML).end(NOT_FOUND);
  const type = MEDIA_TYPE_BY_TEMPLATE_PATH.get(path);
  if (!type) return serveFile(request, response, () => response.writeHead(404, HTML).end(NOT_FOUND));
  const text = readForPort(join(SITE_DIRECTORY, path), request.socket.localPort);
  return response.writeHead(200, { 'content-type': type }).end(text);
}
