import fc from 'fast-check';
import { expect, test } from 'vitest';
import { runCrawl, urlset } from '../support/crawls.js';
import { html, redirect, reply, startSite } from '../support/http-server.js';
import { createTempDirectory } from '../support/program.js';

// URLs are numbered. Even ids are on one site and odd ids on another, whose start URLs are 0 and 1.
const URL_COUNT = 24;
const urlIdArbitrary = fc.nat(URL_COUNT - 1);
const pageArbitrary = fc.record({
  links: fc.array(urlIdArbitrary, { minLength: 2, maxLength: 7 }),
  delayMs: fc.nat(12),
});
const nodeArbitrary = fc.oneof(
  { arbitrary: pageArbitrary, weight: 6 },
  { arbitrary: fc.record({ redirectOffset: fc.integer({ min: 1, max: 6 }), delayMs: fc.nat(12) }), weight: 2 },
  { arbitrary: fc.record({ delayMs: fc.nat(12) }), weight: 1 },
);
const graphArbitrary = fc.record({
  nodes: fc.tuple(pageArbitrary, pageArbitrary, ...Array.from({ length: URL_COUNT - 2 }, () => nodeArbitrary)),
  sitemapIds: fc.array(urlIdArbitrary, { maxLength: 3 }),
  siteCount: fc.constantFrom(1, 2),
  depth: fc.option(fc.nat(4), { nil: undefined, freq: 2 }),
  /** Each attempt but the last is aborted after this many requests. */
  abortPoints: fc.array(fc.integer({ min: 1, max: 12 }), { maxLength: 4 }),
});

/** Returns the expected rows of one site, computed by relaxing depths until nothing changes. */
function computeExpectedRows({ nodes, sitemapIds, depth: maxDepth }, site) {
  const isOwn = (id) => id % 2 === site;
  const getFinalId = (id) => (nodes[id]?.redirectOffset ? getFinalId(id + nodes[id].redirectOffset) : id);
  const depths = new Map([...sitemapIds.filter(isOwn).map((id) => [id, Infinity]), [site, 0]]);
  const isChecked = (id) => depths.get(id) <= (maxDepth ?? Infinity);
  const getLinks = (id) =>
    [...new Set(isOwn(id) && isChecked(id) ? nodes[id].links : [])].filter((targetId) => targetId !== id);
  const relaxDepth = (id, depth) => depths.set(id, Math.min(depth, depths.get(id) ?? Infinity));
  for (let round = 0; round < URL_COUNT; round++) {
    for (const [id, depth] of depths) {
      for (const targetId of getLinks(id)) relaxDepth(targetId, depth + 1);
      if (isChecked(id) && isOwn(getFinalId(id)) && nodes[getFinalId(id)]?.links) relaxDepth(getFinalId(id), depth);
    }
  }
  return [...depths].map(([id, depth]) => ({
    id,
    verdict: isChecked(id) ? (nodes[getFinalId(id)]?.links ? 'ok' : 'broken') : undefined,
    depth: depth === Infinity ? '' : `${depth}`,
    in_links: `${[...depths.keys()].filter((sourceId) => getLinks(sourceId).includes(id)).length}`,
    out_links: `${getLinks(id).length}`,
  }));
}

test('for any graph, response order and abort points, a crawl produces the rows of a reference model', async () => {
  let currentGraph = { nodes: [], sitemapIds: [] };
  let onRequest = () => {};
  const getUrl = (id) => `${servers[id % 2].origin}/p${id}`;
  const handleRequest = (request, response) => {
    onRequest();
    if (request.url === '/sitemap.xml')
      return reply(200, urlset(...currentGraph.sitemapIds.map(getUrl)))(request, response);
    const id = Number(request.url.slice(2));
    const { links, redirectOffset, delayMs = 0 } = currentGraph.nodes[id] ?? {};
    const respond = links
      ? reply(200, html('Page', ...links.map(getUrl)))
      : redirectOffset
        ? redirect(getUrl(id + redirectOffset))
        : reply(404);
    setTimeout(respond, delayMs, request, response);
  };
  const servers = [await startSite(handleRequest), await startSite(handleRequest)];

  const property = fc.asyncProperty(graphArbitrary, async (graph) => {
    currentGraph = graph;
    const sites = [0, 1].slice(0, graph.siteCount);
    const options = { out: createTempDirectory(), depth: graph.depth };
    let result = null;
    for (let remainingRequests of [...graph.abortPoints, Infinity]) {
      const controller = new AbortController();
      onRequest = () => --remainingRequests === 0 && controller.abort();
      result ??= await runCrawl(sites.map(getUrl), { ...options, signal: controller.signal }).catch((error) => {
        if (error !== controller.signal.reason) throw error;
      });
    }

    const rowsBySite = sites.map((site) => computeExpectedRows(graph, site));
    // A URL beyond the depth limit of one site may have been checked for the other.
    const getExpectedVerdict = (id) =>
      rowsBySite.flat().find((row) => row.id === id && row.verdict)?.verdict ?? 'skipped';
    const expected = sites.flatMap((site) =>
      rowsBySite[site].map(({ id, ...row }) => [
        `${getUrl(site)} ${getUrl(id)}`,
        { ...row, verdict: getExpectedVerdict(id) },
      ]),
    );
    const actual = result.table.map(({ site, url, verdict, depth, in_links, out_links }) => [
      `${site} ${url}`,
      { verdict, depth, in_links, out_links },
    ]);
    expect(Object.fromEntries(actual)).toEqual(Object.fromEntries(expected));
  });
  await fc.assert(property, { seed: 3, numRuns: 25 });
});
