import type { HonoRequest } from 'hono';
import { z } from 'zod';
import { HttpError } from '../http-error.js';
import { prepareJob } from '../jobs/job-definition.js';
import type { JobManager } from '../jobs/job-manager.js';
import { CREATE_JOB_REQUEST, UPLOAD_QUERY } from '../jobs/job-request.js';
import { JOB, type Job } from '../jobs/job-status.js';
import { MAX_CSV_BYTES } from '../limits.js';
import type { QueryPool } from '../queries/query-pool.js';
import { createBodyStream, getMediaType, parseJsonBody } from '../request-parsing.js';
import { defineRoute, getJobId, type Route, RUN_PARAMETER } from '../route.js';
import type { UploadStore } from '../upload-store.js';

/**
 * The format of an upload is detected from its content. None of these types is one that a page on another origin may
 * send without a preflight request.
 */
const UPLOAD_MEDIA_TYPES = [
  'text/csv',
  'application/vnd.openxmlformats-officedocument.spreadsheetml.sheet',
  'application/x-ndjson',
  'application/xml',
  'application/octet-stream',
];

const RENAME_REQUEST = z.strictObject({ title: z.string().trim().max(200).describe('Empty removes the title') });

/** Creates the routes that list, start, read, rename, delete, pause and resume jobs. */
export function createJobRoutes(jobManager: JobManager, queryPool: QueryPool, uploadStore: UploadStore): Route[] {
  return [
    defineRoute({
      method: 'get',
      path: '/api/jobs',
      operationId: 'listJobs',
      summary: 'List the jobs, the latest first, including those started on the command line',
      response: { status: 200, schema: z.array(JOB) },
      handle: async (context) => context.json(await jobManager.listJobs()),
    }),
    defineRoute({
      method: 'post',
      path: '/api/jobs',
      operationId: 'startJob',
      summary: 'Start a job. The query is for an uploaded list only',
      query: UPLOAD_QUERY,
      requestBody: {
        'application/json': CREATE_JOB_REQUEST,
        ...Object.fromEntries(UPLOAD_MEDIA_TYPES.map((type) => [type, z.string()])),
      },
      response: { status: 201, schema: JOB },
      async handle(context, query) {
        const job = await startRequestedJob(context.req, query, jobManager, uploadStore);
        return context.json(job, 201, { location: `/api/jobs/${encodeURIComponent(job.id)}` });
      },
    }),
    defineRoute({
      method: 'get',
      path: '/api/jobs/{id}',
      operationId: 'getJob',
      summary: 'Get a job with its summary',
      query: z.object({
        run: RUN_PARAMETER,
        summary: z.stringbool().default(true).describe('False omits the summary, which scans the whole run'),
      }),
      response: {
        status: 200,
        schema: JOB.extend({ summary: z.looseObject({}).optional().describe('As in summary.json') }),
      },
      async handle(context, { run: runId, summary: includeSummary }) {
        const job = await jobManager.getJob(getJobId(context));
        if (!includeSummary) return context.json(job);
        const summary = await queryPool.readSummary(jobManager.getOutputDirectory(job.id), runId);
        return context.json({ ...job, summary });
      },
    }),
    defineRoute({
      method: 'post',
      path: '/api/jobs/{id}/rename',
      operationId: 'renameJob',
      summary: 'Set the title of a job. Its id does not change',
      requestBody: { 'application/json': RENAME_REQUEST },
      response: { status: 200, schema: JOB },
      async handle(context) {
        const { title } = await parseJsonBody(context.req, RENAME_REQUEST);
        return context.json(await jobManager.renameJob(getJobId(context), title));
      },
    }),
    defineRoute({
      method: 'delete',
      path: '/api/jobs/{id}',
      operationId: 'deleteJob',
      summary: 'Stop a job, and delete its ledger and outputs',
      response: { status: 204 },
      async handle(context) {
        await jobManager.deleteJob(getJobId(context));
        return context.body(null, 204);
      },
    }),
    defineRoute({
      method: 'post',
      path: '/api/jobs/{id}/pause',
      operationId: 'pauseJob',
      summary: 'Stop a job so that it can be resumed',
      response: { status: 200, schema: JOB },
      handle: async (context) => context.json(await jobManager.pauseJob(getJobId(context))),
    }),
    defineRoute({
      method: 'post',
      path: '/api/jobs/{id}/resume',
      operationId: 'resumeJob',
      summary: 'Resume a paused or failed job',
      response: { status: 200, schema: JOB },
      handle: async (context) => context.json(await jobManager.resumeJob(getJobId(context))),
    }),
  ];
}

async function startRequestedJob(
  request: HonoRequest,
  query: z.output<typeof UPLOAD_QUERY>,
  jobManager: JobManager,
  uploadStore: UploadStore,
): Promise<Job> {
  const mediaType = getMediaType(request);
  if (UPLOAD_MEDIA_TYPES.includes(mediaType)) {
    const { name, ...options } = query;
    const content = createBodyStream(request, MAX_CSV_BYTES);
    return jobManager.startJob(await prepareJob({ command: 'check', name, options }, content));
  }
  if (mediaType !== 'application/json')
    throw new HttpError(
      415,
      'Content-Type must be application/json or text/csv, or for another list file application/octet-stream.',
    );
  if (Object.keys(query).length > 0) throw new HttpError(400, 'With JSON, the name and the options go in the body.');
  const body = await parseJsonBody(request, CREATE_JOB_REQUEST);
  if (body.command !== 'check') return jobManager.startJob(await prepareJob(body));
  const { source, upload: uploadId, options, ...otherFields } = body;
  if (source) {
    if (uploadId ?? otherFields.urls ?? otherFields.rows ?? otherFields.name) {
      throw new HttpError(400, 'A check with "source" takes only "options".');
    }
    return jobManager.checkStoredList(source.job, source.run, options);
  }
  const job = await jobManager.startJob(await prepareJob(body, uploadId && uploadStore.getPath(uploadId, 'upload')));
  // The rows are in the ledger, with their passwords masked.
  if (uploadId) uploadStore.deleteUnusedUploads([uploadId]);
  return job;
}
