import { connect } from 'node:net';
import { join } from 'node:path';
import Database from 'better-sqlite3';
import { startCrawl } from '../../src/commands/crawl.js';
import { MockNetwork } from './mock-network.js';
import { createTempDirectory, readCsv } from './program.js';

/** Crawls into a temporary directory and reads the outputs. URLs under `options.origin` are reduced to their paths. */
export async function runCrawl(sites, options = {}, runEnvironment = {}) {
  const {
    origin = [sites].flat()[0].match(/^https?:\/\/[^/]+/)?.[0] ?? '',
    out = createTempDirectory(),
    ...rest
  } = options;
  const notices = [];
  const onNotice = (notice) => notices.push(notice);
  const { summary } = await startCrawl(sites, { out, onNotice, ...rest }, runEnvironment).finish();
  const stripOrigin = (url) => (url.startsWith(`${origin}/`) ? url.slice(origin.length) : url);
  const table = readCsv(out, 'results.csv');
  const indexByUrl = (rows, value) => Object.fromEntries(rows.map((row) => [stripOrigin(row.url), value(row)]));
  const getOutcome = ({ verdict, reason }) => reason || verdict;
  return {
    out,
    notices,
    summary,
    table,
    rows: indexByUrl(table, (row) => row),
    /** The reason of each URL, or `ok`. */
    outcomes: indexByUrl(table, getOutcome),
    getSiteOutcomes: (site) =>
      indexByUrl(
        table.filter((row) => row.site === site),
        getOutcome,
      ),
    gaps: indexByUrl(
      queryLedger(out, 'SELECT url, kind FROM crawl_gaps JOIN latest_run USING (run)'),
      ({ kind }) => kind,
    ),
    brokenLinks: readCsv(out, 'broken-links.csv').map(({ page, url }) => [stripOrigin(page), stripOrigin(url)]),
    issues: (issueCode) => readCsv(out, 'issues.csv').filter(({ issue }) => issue === issueCode),
  };
}

export function queryLedger(out, sql) {
  const db = new Database(join(out, 'ledger.sqlite'), { readonly: true });
  try {
    return db.prepare(sql).all();
  } finally {
    db.close();
  }
}

/** Serves an HTTP site at each host name of a MockNetwork. Names that end in `.lan` get private IP addresses. */
export async function startMockNetwork(routesByName) {
  const network = new MockNetwork();
  const hosts = {};
  for (const [name, routes] of Object.entries(routesByName)) {
    if (name.endsWith('.lan')) network.names.set(name, [`10.0.0.${network.names.size + 1}`]);
    hosts[name] = await network.site(`http://${name}`, routes);
  }
  // A directory crawl connects to its own server on loopback.
  const connector = (address, port, peer) =>
    address === '127.0.0.1' ? connect(port, address) : network.connector(address, port, peer);
  return { hosts, runEnvironment: { ...network.runEnvironment, connector } };
}

/** Returns the paths that a server received, sorted, without robots.txt and sitemaps. */
export function getRequestedPaths({ requests }) {
  return requests
    .map(({ path }) => path)
    .filter((path) => !/\/(robots\.txt|sitemap\.xml)$/.test(path))
    .sort();
}

export function urlset(...urls) {
  return `<urlset>${urls.map((url) => `<url><loc>${url}</loc></url>`).join('')}</urlset>`;
}
