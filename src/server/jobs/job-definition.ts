import { randomBytes } from 'node:crypto';
import type { Readable } from 'node:stream';
import { setImmediate } from 'node:timers/promises';
import { type OpenedList, startCheck } from '../../commands/check.js';
import { startCrawl } from '../../commands/crawl.js';
import { startOrphanSearch } from '../../commands/orphans.js';
import { parseSettings } from '../../config/settings.js';
import type { Outcome } from '../../engine/execute-run.js';
import { createUrlList, type ListRow, readList, type UrlList } from '../../input/input-readers.js';
import type { Hooks, Run } from '../../model/run.js';
import { formatNumber } from '../../util/format.js';
import { HttpError } from '../http-error.js';
import { MAX_JOB_ROWS } from '../limits.js';
import type { ServerContext } from '../server-context.js';
import { getLoginSecrets, resolveUploads, toLibraryOptions } from './job-options.js';
import type { CreateJobRequest } from './job-request.js';
import { assertLinearPatterns } from './regexp-safety.js';

/** A runnable job request, with its secrets. */
export interface JobDefinition {
  /** That of a check has only its name and options. */
  request: CreateJobRequest;
  /** The input of a check. */
  list?: OpenedList | undefined;
}

/**
 * Creates the definition of a request that a client has just sent, and opens its list if it is a check.
 * @param listFile The path or content of the list, if it is a file.
 * @throws {HttpError} 400 unless a check has exactly one of `listFile`, `urls` and `rows`, and no empty array.
 */
export async function prepareJob(request: CreateJobRequest, listFile?: string | Readable): Promise<JobDefinition> {
  if (request.command !== 'check') return { request };
  const { rows, urls, options, name = `list-${randomBytes(4).toString('hex')}` } = request;
  if ([rows, urls, listFile].filter(Boolean).length !== 1 || (rows ?? urls)?.length === 0) {
    throw new HttpError(400, 'A check needs either "urls" or "rows", with at least one URL, or else "upload".');
  }
  const list = listFile
    ? await readList(listFile, parseSettings('check', toLibraryOptions(options)))
    : createUrlList(rows ?? urls ?? []);
  return { request: { command: 'check', name, options }, list: { ...list, name, batches: limitRowCount(list) } };
}

/** Returns the list whose rows the ledger holds for `run`, to resume or repeat that run. */
export function openStoredList(run: Run, credentialsByUrlId: OpenedList['credentialsByUrlId'] = new Map()): OpenedList {
  const { columns, listLayout, urlColumn } = run;
  return {
    ...createUrlList([]),
    name: run.target,
    columns,
    urlColumns: listLayout?.urlColumns ?? [urlColumn ?? 0],
    ...(listLayout?.workbook && { workbook: listLayout.workbook }),
    credentialsByUrlId,
    sourceRunId: run.id,
  };
}

/** Runs the command of a job. The request's options override the server's `defaultOptions`. */
export async function runJob(
  { request, list }: JobDefinition,
  { defaultOptions, runEnvironment, isPublic, uploadStore }: ServerContext,
  runOptions: Hooks & { out: string | undefined },
): Promise<Outcome> {
  const jobOptions = toLibraryOptions(resolveUploads(request.options, (id, field) => uploadStore.getPath(id, field)));
  if (isPublic) assertLinearPatterns(parseSettings(request.command, jobOptions));
  // A client cannot start a browser on a server whose operator has turned rendering off.
  if (defaultOptions.render === 'never') delete jobOptions.render;
  const options = { ...defaultOptions, ...jobOptions, ...runOptions };
  const environment = {
    ...runEnvironment,
    loginSecrets: getLoginSecrets(request.options),
    uploadDirectory: uploadStore.directory,
  };
  if (request.command === 'check') return startCheck(list ?? [], options, environment).finish();
  if (request.command === 'crawl') return startCrawl(request.sites, options, environment).finish();
  return startOrphanSearch(request.site, { ...options, files: request.files }, environment).finish();
}

/** Enforces `MAX_JOB_ROWS`. It also yields to the event loop between batches, which an in-memory list would not. */
async function* limitRowCount({ batches }: UrlList): AsyncGenerator<ListRow[]> {
  let rowCount = 0;
  for await (const batch of batches) {
    rowCount += batch.length;
    if (rowCount > MAX_JOB_ROWS) {
      throw new HttpError(413, `A job accepts up to ${formatNumber(MAX_JOB_ROWS)} rows. Split the list.`);
    }
    yield batch;
    await setImmediate();
  }
}
