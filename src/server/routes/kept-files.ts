import { relative } from 'node:path';
import { z } from 'zod';
import type { KeptFiles } from '../../model/views.js';
import { readKeptPaths, setPathKept } from '../../orphans/kept-files.js';
import { quotePathArgument } from '../../util/shell.js';
import { HttpError } from '../http-error.js';
import type { JobManager } from '../jobs/job-manager.js';
import type { QueryPool } from '../queries/query-pool.js';
import { parseJsonBody } from '../request-parsing.js';
import { defineRoute, getJobId, type Route, RUN_PARAMETER } from '../route.js';

const KEPT_FILE_UPDATE = z.strictObject({
  path: z.string().min(1).describe('As in orphans.csv'),
  keep: z.boolean(),
});

/** Creates the routes that read and change the files which an orphan search and `quarantine` treat as in use. */
export function createKeptFileRoutes(jobManager: JobManager, queryPool: QueryPool): Route[] {
  return [
    defineRoute({
      method: 'get',
      path: '/api/jobs/{id}/kept-files',
      operationId: 'listKeptFiles',
      summary: 'List the kept files of an orphan search, with the rows of those that the run still lists',
      query: z.object({ run: RUN_PARAMETER }),
      response: { status: 200, schema: z.looseObject({}) },
      async handle(context, { run: runId }) {
        const directory = jobManager.getOutputDirectory(getJobId(context));
        const paths = [...readKeptPaths(directory)];
        const rows = paths.length > 0 ? await queryPool.runQuery('readOrphansByPath', [directory, runId, paths]) : [];
        const directoryArgument = quotePathArgument(relative('.', directory), process.platform);
        return context.json({ paths, rows, directory_argument: directoryArgument } satisfies KeptFiles);
      },
    }),
    defineRoute({
      method: 'post',
      path: '/api/jobs/{id}/kept-files',
      operationId: 'setFileKept',
      summary: 'Keep a file in later runs of an orphan search and in quarantine, or stop keeping it',
      requestBody: { 'application/json': KEPT_FILE_UPDATE },
      response: { status: 204 },
      async handle(context) {
        const { path, keep } = await parseJsonBody(context.req, KEPT_FILE_UPDATE);
        const { id, command } = await jobManager.getJob(getJobId(context));
        if (command !== 'orphans') throw new HttpError(409, 'Only an orphan search has kept files.');
        setPathKept(jobManager.getOutputDirectory(id), path, keep);
        return context.body(null, 204);
      },
    }),
  ];
}
