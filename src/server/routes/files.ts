import { existsSync, readdirSync, statSync } from 'node:fs';
import { type FileHandle, mkdtemp, open, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Context } from 'hono';
import { contentType } from 'mime-types';
import { z } from 'zod';
import { OUTPUT_OPTIONS } from '../../config/options/run.js';
import type { Options } from '../../config/settings.js';
import { getExporters, isOutputName } from '../../exporters/exporters.js';
import { RESULTS_FILTER_PARAMETERS } from '../../exporters/views/views.js';
import type { Format } from '../../model/output-format.js';
import type { Run } from '../../model/run.js';
import { TABLE_FORMATS } from '../../model/views.js';
import { LEDGER_FILE } from '../../storage/ledger.js';
import { HttpError } from '../http-error.js';
import type { JobManager } from '../jobs/job-manager.js';
import type { QueryPool } from '../queries/query-pool.js';
import { defineRoute, getJobId, type Route, RUN_PARAMETER } from '../route.js';

const FILE_ENTRY = z.object({
  name: z.string(),
  size: z.int().nullable().describe('Null for a file that is generated on request'),
});
const CHUNK_BYTES = 64 * 1024;
const FILE_NOT_FOUND_MESSAGE = 'This job has no such file.';
/** File timestamps come from a coarser clock than `Run.finishedAt`. */
const MTIME_TOLERANCE_MS = 20;

/** Creates the routes that list and download a job's outputs. */
export function createFileRoutes(jobManager: JobManager, queryPool: QueryPool): Route[] {
  async function inspectJobDirectory(context: Context) {
    const directory = jobManager.getOutputDirectory(getJobId(context));
    const { run: latestRun, lastGoodRunId } = await queryPool.readRunStatus(directory);
    return { directory, latestRun, lastGoodRunId, writtenNames: listWrittenOutputs(directory, latestRun) };
  }

  return [
    defineRoute({
      method: 'get',
      path: '/api/jobs/{id}/files',
      operationId: 'listFiles',
      summary: 'List the downloadable files of a job',
      query: z.object({ run: RUN_PARAMETER }),
      response: { status: 200, schema: z.array(FILE_ENTRY) },
      async handle(context, { run: runId }) {
        const { directory, latestRun, writtenNames: latestNames } = await inspectJobDirectory(context);
        const writtenNames = runId === undefined || runId === latestRun.id ? latestNames : [];
        const names = new Set([...writtenNames, ...getExportableFiles(latestRun).keys(), LEDGER_FILE]);
        const getSize = (name: string) => (writtenNames.includes(name) ? statSync(join(directory, name)).size : null);
        return context.json([...names].map((name) => ({ name, size: getSize(name) })));
      },
    }),
    defineRoute({
      method: 'get',
      path: '/api/jobs/{id}/files/{name}',
      operationId: 'downloadFile',
      summary: 'Download an output; for an unfinished job it contains the results so far',
      query: z.object({ run: RUN_PARAMETER }),
      response: { status: 200, mediaType: 'application/octet-stream' },
      async handle(context, { run: runId }) {
        const { directory, latestRun, lastGoodRunId, writtenNames } = await inspectJobDirectory(context);
        const name = context.req.param('name') ?? '';
        if (!isOutputName(name) && name !== LEDGER_FILE) throw new HttpError(404, FILE_NOT_FOUND_MESSAGE);
        const isLatestRun = runId === undefined || runId === latestRun.id;
        if (isLatestRun && writtenNames.includes(name)) return sendFile(context, directory, name);

        // Generate the file from the current ledger, and leave the job's directory as its run wrote it.
        return sendGeneratedFile(context, name, async (tempDirectory) => {
          const { signal } = context.req.raw;
          if (name === LEDGER_FILE) {
            await queryPool.runQuery('copyLedger', [directory, tempDirectory], signal);
          } else {
            const options = { ...getExportOptions(latestRun, name), run: runId ?? lastGoodRunId, out: tempDirectory };
            await queryPool.runQuery('exportOutputs', [directory, options], signal);
          }
        });
      },
    }),
    defineRoute({
      method: 'get',
      path: '/api/jobs/{id}/table',
      operationId: 'downloadTable',
      summary: 'Download the results that match a filter, in its order and with its columns',
      query: z.object({
        ...RESULTS_FILTER_PARAMETERS,
        format: z.enum(TABLE_FORMATS).default('csv'),
        run: RUN_PARAMETER,
      }),
      response: { status: 200, mediaType: 'application/octet-stream' },
      async handle(context, { run: runId, ...query }) {
        const { directory, latestRun } = await inspectJobDirectory(context);
        const name = `filtered-results.${query.format}`;
        const options = getExportOptions(latestRun, name);
        return sendGeneratedFile(context, name, (tempDirectory) =>
          queryPool.runQuery(
            'exportTable',
            [directory, query, { ...options, run: runId }, join(tempDirectory, name)],
            context.req.raw.signal,
          ),
        );
      },
    }),
  ];
}

/** Returns the outputs in `directory` that `run` wrote, excluding symlinks and files of an earlier run or export. */
function listWrittenOutputs(directory: string, { finishedAt }: Run): string[] {
  if (finishedAt === null) return [];
  return readdirSync(directory, { withFileTypes: true })
    .filter((entry) => entry.isFile() && isOutputName(entry.name))
    .map(({ name }) => name)
    .filter((name) => statSync(join(directory, name)).mtimeMs >= finishedAt - MTIME_TOLERANCE_MS);
}

/** Maps each file that can always be exported from a run to the `format` values that select it. */
function getExportableFiles({ command }: Run): Map<string, Format[]> {
  const exporters = getExporters(command).filter(({ requiresPreviousRun }) => !requiresPreviousRun);
  return new Map(exporters.flatMap(({ fileNames, format }) => fileNames.map((name) => [name, format ? [format] : []])));
}

/** Returns the options that export `fileName` with the output options of `run`, such as its delimiter. */
function getExportOptions(run: Run, fileName: string): Options<'export'> {
  const outputOptions = Object.fromEntries(Object.keys(OUTPUT_OPTIONS).map((name) => [name, run.settings[name]]));
  return { ...outputOptions, format: getExportableFiles(run).get(fileName) ?? [] };
}

/** Sends the file `name`, which `generateFile` writes into a temporary directory. */
async function sendGeneratedFile(
  context: Context,
  name: string,
  generateFile: (tempDirectory: string) => Promise<void>,
): Promise<Response> {
  const tempDirectory = await mkdtemp(join(tmpdir(), 'linkledger-'));
  try {
    await generateFile(tempDirectory);
    return await sendFile(context, tempDirectory, name);
  } finally {
    // The file is already open, and stays readable until it is closed.
    await rm(tempDirectory, { recursive: true, force: true }).catch(() => {});
  }
}

async function sendFile(context: Context, directory: string, name: string): Promise<Response> {
  const path = join(directory, name);
  if (!existsSync(path)) throw new HttpError(404, FILE_NOT_FOUND_MESSAGE);
  const file = await open(path);
  const headers = {
    'content-type': contentType(name) || 'application/octet-stream',
    'content-length': String((await file.stat()).size),
    'content-disposition': `attachment; filename="${name}"`,
  };
  if (context.req.method === 'HEAD') return file.close().then(() => context.body(null, 200, headers));
  return context.body(createFileStream(file, context.req.raw.signal), 200, headers);
}

/** Streams `file`, and closes it at its end, on an error, or when the client disconnects, which aborts `signal`. */
function createFileStream(file: FileHandle, signal: AbortSignal): ReadableStream<Uint8Array> {
  const closeFile = () => file.close().catch(() => {});
  // The HTTP adapter cancels the body only if the client disconnects after the response has begun.
  if (signal.aborted) void closeFile();
  else signal.addEventListener('abort', closeFile, { once: true });
  return new ReadableStream({
    async pull(controller) {
      const buffer = Buffer.allocUnsafe(CHUNK_BYTES);
      let bytesRead = 0;
      try {
        if (!signal.aborted) ({ bytesRead } = await file.read(buffer));
      } finally {
        if (bytesRead === 0) await closeFile();
      }
      if (bytesRead === 0) controller.close();
      else controller.enqueue(buffer.subarray(0, bytesRead));
    },
    cancel: closeFile,
  });
}
