import { splitFragment } from '../../model/fragment.js';
import { getLinkPosition } from '../../model/page.js';
import type { Verdict } from '../../model/result.js';
import { LinkGraph, type LinkSource, type LinkTarget } from '../../storage/links.js';
import { readCrawlResults } from '../../storage/results.js';
import type { TextPosition } from '../../util/text-position.js';
import { escapeXml, formatAttributes, XML_DECLARATION } from '../../util/xml.js';
import { createCsvFormatter } from '../csv-formatter.js';
import type { ExportContext, OutputChunk } from '../exporters.js';
import { createPositionColumns } from '../position-columns.js';
import { LINK_COLUMNS } from './csv.js';

const COLOR_BY_VERDICT: Partial<Record<Verdict, string>> = {
  broken: 'red',
  invalid: 'red',
  suspect: 'orange',
  unverified: 'orange',
  skipped: 'gray',
  pending: 'gray',
};

/** Generates links.csv: every link of every page, including duplicates. */
export function* exportLinksCsv({ getReader, options }: ExportContext): Generator<OutputChunk> {
  const csv = createCsvFormatter(options);
  const graph = getReader(LinkGraph);
  const positions = createPositionColumns({ getReader });
  yield ['links.csv', csv.formatHeader([...LINK_COLUMNS, ...positions.names])];
  for (const page of graph.readPages()) {
    for (const { url, text, element, verdict, reason, status, position } of resolveLinks(graph, page)) {
      yield [
        'links.csv',
        csv.formatLine([page.url, url, text, element, verdict, reason, status, ...positions.getCells(position)]),
      ];
    }
  }
}

/** Returns a page's links in document order, each with its target's result and with its fragment restored. */
function resolveLinks(
  graph: LinkGraph,
  { targetIds, links }: LinkSource,
): (LinkTarget & { text: string; element: string; position: TextPosition | undefined })[] {
  return links.map((link) => {
    const [index, element, text, fragment] = link;
    const { url, verdict, reason, status } = graph.getTarget(targetIds[index]);
    const linkedUrl = typeof fragment === 'string' ? `${url}#${fragment}` : url;
    return { url: linkedUrl, text, element, verdict, reason, status, position: getLinkPosition(link) };
  });
}

/** Generates links.xml: each page with its links. */
export function* exportLinksXml({ run, getReader }: ExportContext): Generator<OutputChunk> {
  const graph = getReader(LinkGraph);
  yield ['links.xml', `${XML_DECLARATION}<pages${formatAttributes({ target: run.target, run: run.id })}>\n`];
  for (const page of graph.readPages()) {
    yield ['links.xml', `  <page${formatAttributes({ url: page.url })}>\n`];
    for (const { url, text, element, verdict, reason, status } of resolveLinks(graph, page)) {
      const attributes = formatAttributes({ url, element, verdict, reason, status });
      yield ['links.xml', `    <link${attributes}>${escapeXml(text)}</link>\n`];
    }
    yield ['links.xml', '  </page>\n'];
  }
  yield ['links.xml', '</pages>\n'];
}

/** Generates links.dot for Graphviz. The graph is strict, so a redirect shared by several sites is drawn once. */
export function* exportLinksDot({ db, run, getReader }: ExportContext): Generator<OutputChunk> {
  yield ['links.dot', 'strict digraph links {\n  node [shape=box];\n'];
  for (const { url, verdict, redirects, finalUrl } of readCrawlResults(db, run.id)) {
    const color = COLOR_BY_VERDICT[verdict];
    yield ['links.dot', `  ${quoteDotId(url)}${color ? ` [color=${color}]` : ''};\n`];
    if (redirects.length > 0) {
      yield ['links.dot', `  ${quoteDotId(url)} -> ${quoteDotId(splitFragment(finalUrl)[0])} [style=dashed];\n`];
    }
  }
  const graph = getReader(LinkGraph);
  for (const page of graph.readPages()) {
    const sourceId = quoteDotId(page.url);
    for (const id of page.targetIds) {
      if (id !== page.urlId) yield ['links.dot', `  ${sourceId} -> ${quoteDotId(graph.getTarget(id).url)};\n`];
    }
  }
  yield ['links.dot', '}\n'];
}

function quoteDotId(text: string): string {
  return `"${text.replace(/["\\]/g, '\\$&').replace(/\p{Cc}/gu, encodeURIComponent)}"`;
}
