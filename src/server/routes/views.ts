import { z } from 'zod';
import { VIEWS } from '../../exporters/views/views.js';
import type { ResultsQuery } from '../../model/views.js';
import type { JobManager } from '../jobs/job-manager.js';
import type { QueryPool } from '../queries/query-pool.js';
import { defineRoute, getJobId, type Route, RUN_PARAMETER } from '../route.js';

/** Creates one route for each entry of `VIEWS`. */
export function createViewRoutes(jobManager: JobManager, queryPool: QueryPool): Route[] {
  return Object.entries(VIEWS).map(([viewName, view]) =>
    defineRoute({
      method: 'get',
      path: `/api/jobs/{id}/${viewName}`,
      operationId: viewName,
      summary: view.description,
      query: view.query.extend({ run: RUN_PARAMETER }),
      response: { status: 200, schema: z.looseObject({}) },
      async handle(context, { run, ...viewQuery }) {
        const json = await queryPool.runQuery(
          requiresFullScan(viewName, viewQuery) ? 'readSlowView' : 'readView',
          [jobManager.getOutputDirectory(getJobId(context)), RUN_PARAMETER.parse(run), viewName, viewQuery],
          context.req.raw.signal,
        );
        return context.body(json, 200, { 'content-type': 'application/json' });
      },
    }),
  );
}

/** A graph, a sitemap, a sort, and a filter or search that counts its rows scan the run. Other views must not wait. */
function requiresFullScan(viewName: string, query: Partial<ResultsQuery>): boolean {
  if (viewName !== 'results') return viewName === 'graph' || viewName === 'sitemap';
  const { sort, verdict = [], search, count } = query;
  const isFiltered = verdict.length > 0 || search !== '';
  return sort !== 'position' || (isFiltered && count === true);
}
