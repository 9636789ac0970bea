import { getLinkPosition } from '../model/page.js';
import type { Result } from '../model/result.js';
import type { LedgerDatabase } from '../storage/ledger.js';
import { LinkGraph } from '../storage/links.js';
import { ResultReader } from '../storage/result-reader.js';

/** One link in a scanned file, with the result of its target. */
export interface ScannedLink extends Result {
  /** The file that has the link, relative to the working directory. */
  page: string;
  /** From 1; null in a PDF or Office file. */
  line: number | null;
  column: number | null;
  /** An absolute URL, or a path relative to the working directory, with the link's fragment. */
  url: string;
  text: string;
  element: string;
}

/** Yields the links of scan `runId`, by file and position. */
export function* readScannedLinks(db: LedgerDatabase, runId: number): Generator<ScannedLink> {
  const linkGraph = new LinkGraph(db, runId);
  const resultReader = new ResultReader(db, runId);
  for (const { url: page, targetIds, links } of linkGraph.readPages()) {
    for (const link of links) {
      const [index, element, text, fragment] = link;
      const target = linkGraph.getTarget(targetIds[index]).url;
      const url = typeof fragment === 'string' ? `${target}#${fragment}` : target;
      const { line = null, column = null } = getLinkPosition(link) ?? {};
      yield { ...resultReader.getResult(target), page, line, column, url, text, element };
    }
  }
}
