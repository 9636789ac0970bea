import type { QueryContext } from '../storage/query.js';
import { SourceFiles } from '../storage/source-files.js';
import type { TextPosition } from '../util/text-position.js';
import type { Cell } from './csv-formatter.js';

/** The trailing columns of broken-links.csv, issues.csv and links.csv. */
export interface PositionColumns {
  names: string[];
  getCells(position: TextPosition | undefined): Cell[];
}

/** Returns `line` and `column` for a scan or a directory crawl, and no columns for any other run. */
export function createPositionColumns({ getReader }: Pick<QueryContext, 'getReader'>): PositionColumns {
  if (getReader(SourceFiles).countFiles() === 0) return { names: [], getCells: () => [] };
  return { names: ['line', 'column'], getCells: (position) => [position?.line ?? null, position?.column ?? null] };
}
