import { z } from 'zod';
import { CHANGE_KINDS } from '../../model/change.js';
import { ISSUES } from '../../model/issue.js';
import { COLUMN_KEY, listTableColumns } from '../../model/table-columns.js';
import { CERTAINTIES, VERDICT_ORDER } from '../../model/views.js';
import type { LedgerDatabase } from '../../storage/ledger.js';
import { readGraph } from '../../storage/links.js';
import { createQueryContext, type QueryContext } from '../../storage/query.js';
import { readRun } from '../../storage/runs.js';
import { queryChanges, queryIssues, queryOrphans, querySitemap } from './queries.js';
import { queryReferrers, queryResults, queryRow } from './result-queries.js';

/** One query that the HTTP API offers on a run, finished or not. */
export interface View {
  description: string;
  /** Parses the parameters of a query string. */
  query: z.ZodObject;
  /** Runs the query with the parsed parameters, and returns a value to serialize as JSON. */
  read(db: LedgerDatabase, runId: number, query: unknown): unknown;
}

const MAX_PAGE_ROWS = 1000;

/** The query parameters that select a page. */
export const RANGE_PARAMETERS = {
  offset: z.coerce.number().int().min(0).default(0).describe('The number of rows to skip.'),
  limit: z.coerce
    .number()
    .int()
    .min(1)
    .max(MAX_PAGE_ROWS)
    .default(100)
    .describe('The maximum number of rows to return.'),
};

const listSchema = z
  .string()
  .default('')
  .transform((text) => text.split(',').filter(Boolean));

const columnKeySchema = z.string().regex(COLUMN_KEY, 'Expected the key of a column');

/** The parameters of a `ResultsFilter`. */
export const RESULTS_FILTER_PARAMETERS = {
  sort: columnKeySchema.default('position').describe('The key of a column. position is the order of results.csv.'),
  order: z.enum(['asc', 'desc']).default('asc'),
  verdict: listSchema.pipe(z.array(z.enum(VERDICT_ORDER))).describe('Verdicts to keep, separated by commas.'),
  search: z
    .string()
    .trim()
    .max(500)
    .default('')
    .describe('Text in the URL, title, reason, status, description, cells or columns, in any letter case.'),
  columns: listSchema.pipe(z.array(columnKeySchema)).describe('Keys of columns, separated by commas.'),
};

/** The views by their name in the HTTP API. */
export const VIEWS: Record<string, View> = {
  results: defineView(
    'A page of results, and how many match the filter. The first page of each sort or filter is the slowest.',
    {
      ...RANGE_PARAMETERS,
      ...RESULTS_FILTER_PARAMETERS,
      count: z
        .stringbool()
        .default(true)
        .describe('With false, a filter or search is faster, and total may omit the rows after the page.'),
    },
    queryResults,
  ),
  columns: defineView('The columns by which results can be sorted and searched.', {}, ({ run }) => ({
    columns: listTableColumns(run),
  })),
  row: defineView(
    'One result, with the pages that link to it and the URLs that it links to.',
    {
      id: z.coerce.number().int().min(1).optional().describe('The id of a result.'),
      url: z.string().optional().describe('A URL of a crawl, instead of an id.'),
    },
    queryRow,
  ),
  referrers: defineView(
    'A page of the pages that link to a result, with the text and element of each link.',
    { ...RANGE_PARAMETERS, id: z.coerce.number().int().min(1).describe('The id of a result.') },
    queryReferrers,
  ),
  graph: defineView("A crawl's URLs and the links between them.", {}, ({ db, run }) => readGraph(db, run.id)),
  issues: defineView(
    "A page of a finished crawl's issues.",
    { ...RANGE_PARAMETERS, kind: z.enum(ISSUES).optional() },
    queryIssues,
  ),
  changes: defineView(
    'A page of the changes between a finished run and the previous one.',
    { ...RANGE_PARAMETERS, kind: z.enum(CHANGE_KINDS).optional() },
    queryChanges,
  ),
  orphans: defineView(
    'A page of the files that no page uses, the largest first.',
    {
      ...RANGE_PARAMETERS,
      kind: z
        .enum([...CERTAINTIES, 'new'])
        .optional()
        .describe('new: the orphans that the previous run did not list.'),
      since: z.coerce.number().int().optional().describe('For new: the run to compare with instead.'),
      folder: z.string().optional().describe('One of the directories in orphans.folders of the summary.'),
    },
    queryOrphans,
  ),
  sitemap: defineView("A page of the URLs that belong in a crawl's sitemap.", RANGE_PARAMETERS, querySitemap),
};

function defineView<Shape extends z.ZodRawShape>(
  description: string,
  shape: Shape,
  runQuery: (context: QueryContext, query: z.output<z.ZodObject<Shape>>) => unknown,
): View {
  return {
    description,
    query: z.object(shape),
    // One transaction gives a consistent snapshot of a run that is being written.
    read: (db, runId, query: z.output<z.ZodObject<Shape>>) =>
      db.transaction(() => runQuery(createQueryContext(db, readRun(db, runId)), query))(),
  };
}
