import type { Context } from 'hono';
import { z } from 'zod';
import { RANGE_PARAMETERS } from '../../exporters/views/views.js';
import { CHANGE_KINDS } from '../../model/change.js';
import { HttpError } from '../http-error.js';
import type { JobManager } from '../jobs/job-manager.js';
import { JOB, RUN_ENTRY } from '../jobs/job-status.js';
import type { QueryPool } from '../queries/query-pool.js';
import { defineRoute, getJobId, type Route, RUN_PARAMETER } from '../route.js';

const RUN_REQUEST = z.object({
  command: z.string(),
  target: z.string(),
  files: z.string().optional().describe('The file source, without its password'),
  options: z.looseObject({}),
  omitted: z.array(z.string()).describe('The fields that had a secret'),
});

/** Creates the routes that list, repeat, compare and delete the runs of a job. */
export function createRunRoutes(jobManager: JobManager, queryPool: QueryPool): Route[] {
  const getDirectory = (context: Context) => jobManager.getOutputDirectory(getJobId(context));
  return [
    defineRoute({
      method: 'get',
      path: '/api/jobs/{id}/runs',
      operationId: 'listRuns',
      summary: 'List the latest 30 runs of a job, the oldest first',
      response: { status: 200, schema: z.array(RUN_ENTRY) },
      handle: async (context) => context.json(await queryPool.readRunHistory(getDirectory(context))),
    }),
    defineRoute({
      method: 'post',
      path: '/api/jobs/{id}/runs',
      operationId: 'repeatRun',
      summary: 'Start a new run with the input and options of an earlier one, abandoning any unfinished run',
      query: z.strictObject({
        run: RUN_PARAMETER,
        recheck: z.enum(['problems']).optional().describe('Check only the URLs that were not ok in the last run'),
      }),
      response: { status: 201, schema: JOB },
      handle: async (context, { run, recheck }) =>
        context.json(await jobManager.repeatRun(getJobId(context), run, recheck), 201),
    }),
    defineRoute({
      method: 'delete',
      path: '/api/jobs/{id}/runs/{run}',
      operationId: 'deleteRun',
      summary: 'Delete one run of a job that is not running',
      response: { status: 204 },
      async handle(context) {
        const { data: runId } = RUN_PARAMETER.safeParse(context.req.param('run'));
        if (!runId) throw new HttpError(404, 'There is no such run.');
        await jobManager.deleteRun(getJobId(context), runId);
        return context.body(null, 204);
      },
    }),
    defineRoute({
      method: 'get',
      path: '/api/jobs/{id}/request',
      operationId: 'getRunRequest',
      summary: 'Get the target and options of a run, without its secrets',
      query: z.object({ run: RUN_PARAMETER }),
      response: { status: 200, schema: RUN_REQUEST },
      handle: (context, { run }) => context.json(jobManager.describeRequest(getJobId(context), run)),
    }),
    defineRoute({
      method: 'get',
      path: '/api/jobs/{id}/comparison',
      operationId: 'compareRuns',
      summary: 'Get the counts and a page of the changes between any two runs',
      query: z.object({
        run: RUN_PARAMETER,
        since: RUN_PARAMETER.unwrap().describe('The earlier run'),
        kind: z.enum(CHANGE_KINDS).optional(),
        ...RANGE_PARAMETERS,
      }),
      response: { status: 200, schema: z.looseObject({}) },
      handle: async (context, { run, ...query }) =>
        context.json(
          await queryPool.runQuery('readComparison', [getDirectory(context), run, query], context.req.raw.signal),
        ),
    }),
  ];
}
