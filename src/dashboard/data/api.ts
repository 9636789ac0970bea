import type { Verdict } from '../../model/result.js';
import type { SummaryJson } from '../../model/summary.js';
import { type ResultsFilter, TABLE_FORMATS } from '../../model/views.js';
import type { DataSource } from './data-source.js';

/** The fields of the API's job object that the dashboard uses. */
export interface Job {
  id: string;
  command: SummaryJson['command'];
  target: string;
  title?: string;
  run: number;
  started_at: string;
  state: 'running' | 'paused' | 'finished' | 'failed';
  progress: { done: number; total: number; verdicts: Record<Verdict, number> };
  message: string;
  row_verdicts?: Record<Verdict, number>;
  last_good_run?: number;
  run_count?: number;
  repeatable?: boolean;
}

/** An entry of `GET /api/jobs/{id}/runs`. */
export interface RunEntry {
  run: number;
  started_at: string;
  complete: boolean;
  verdicts: Record<Verdict, number>;
}

/** An entry of `GET /api/options`. */
export interface OptionDescription {
  name: string;
  commands: string[];
  type: 'text' | 'duration' | 'number' | 'flag' | 'list';
  description: string;
  expects: string;
  choices?: string[];
  default?: unknown;
  upload: boolean;
}

/** The response of `GET /api/jobs/{id}/request`. */
export interface RunRequest {
  command: string;
  target: string;
  files?: string;
  options: Record<string, unknown>;
  omitted: string[];
}

/** A run whose request fills the start form. */
export interface RunTemplate extends RunRequest {
  source: { job: string; run: number };
}

export const JOBS_PATH = 'api/jobs';
export const NO_RESPONSE_MESSAGE = 'No response from the server. Is "linkledger serve" still running?';

/** An error response of the API. */
export class ApiError extends Error {
  /** The path of the request field that failed validation. */
  readonly field: string | undefined;

  constructor(message: string, field?: string) {
    super(message);
    this.field = field;
  }
}

/**
 * Requests `path` from the server and returns the parsed body.
 * @throws {Error} With a message for display, on a network error or an error status.
 */
export async function fetchJson<Body>(path: string, init?: RequestInit): Promise<Body> {
  const response = await fetch(path, init).catch(() => {
    throw new ApiError(NO_RESPONSE_MESSAGE);
  });
  const body = await response.json().catch(() => undefined);
  if (!response.ok) throw createResponseError(response.status, body);
  return body;
}

/** As `fetchJson`, for a POST request with an optional JSON `body`. */
export function postJson<Body>(path: string, body?: object): Promise<Body> {
  const content = body && { headers: { 'content-type': 'application/json' }, body: JSON.stringify(body) };
  return fetchJson(path, { method: 'POST', ...content });
}

/** Creates the error for a response with an error `status`. A proxy's response has no JSON `body`. */
export function createResponseError(status: number, body: { message?: string; field?: string } | undefined): ApiError {
  return new ApiError(body?.message ?? `The server responded with status ${status}.`, body?.field);
}

/** Sets the title of job `jobId`. An empty `title` removes it. */
export function renameJob(jobId: string, title: string): Promise<Job> {
  return postJson(`${getJobPath(jobId)}/rename`, { title });
}

/** Returns the options that a job accepts. */
export function fetchOptions(): Promise<OptionDescription[]> {
  return fetchJson('api/options');
}

/** Returns the request of run `runId` of job `jobId`, without its secrets. */
export async function fetchRunTemplate(jobId: string, runId: number): Promise<RunTemplate> {
  const request = await fetchJson<RunRequest>(`${getJobPath(jobId)}/request?run=${runId}`);
  return { ...request, source: { job: jobId, run: runId } };
}

/** Returns the summary of run `runId`, whose `changes` are those since run `sinceRunId` if that is set. */
export async function fetchSummary(jobId: string, runId: number, sinceRunId: number | undefined): Promise<SummaryJson> {
  const jobPath = getJobPath(jobId);
  const { summary } = await fetchJson<{ summary: SummaryJson }>(`${jobPath}?run=${runId}`);
  if (sinceRunId === undefined) return summary;
  const comparisonPath = appendQuery(`${jobPath}/comparison`, { run: runId, since: sinceRunId, limit: 1 });
  const { changes } = await fetchJson<Required<Pick<SummaryJson, 'changes'>>>(comparisonPath);
  return { ...summary, changes };
}

export function getJobPath(jobId: string): string {
  return `${JOBS_PATH}/${encodeURIComponent(jobId)}`;
}

/** Appends the defined values of `query` to `path` as a query string. An array repeats its name. */
export function appendQuery(path: string, query: object): string {
  const entries = Object.entries(query).flatMap(([name, value]) =>
    [value ?? []].flat().map((item) => [name, String(item)]),
  );
  return `${path}?${new URLSearchParams(entries)}`;
}

/**
 * Creates a data source that reads run `runId` of job `jobId` through the HTTP API.
 * @param sinceRunId The run to compare with, instead of the previous one.
 */
export function createApiDataSource(jobId: string, runId: number, sinceRunId?: number): DataSource {
  const jobPath = getJobPath(jobId);
  const createViewLoader =
    (viewName: string) =>
    <Body>(query: object = {}) =>
      fetchJson<Body>(appendQuery(`${jobPath}/${viewName}`, { ...query, run: runId }));
  const joinLists = (filter: ResultsFilter) => ({
    ...filter,
    verdict: filter.verdict.join(),
    columns: filter.columns?.join(),
  });
  return {
    isReport: false,
    getColumns: createViewLoader('columns'),
    getResults: (query) => createViewLoader('results')(joinLists(query)),
    listTableFiles: async (filter) =>
      TABLE_FORMATS.map((format) => ({
        name: `filtered-results.${format}`,
        href: appendQuery(`${jobPath}/table`, { ...joinLists(filter), format, run: runId }),
      })),
    getRow: createViewLoader('row'),
    getReferrers: createViewLoader('referrers'),
    getGraph: createViewLoader('graph'),
    getIssues: createViewLoader('issues'),
    getChanges: (query) => createViewLoader(sinceRunId ? 'comparison' : 'changes')({ ...query, since: sinceRunId }),
    getOrphans: (query) => createViewLoader('orphans')({ ...query, since: sinceRunId }),
    getKeptFiles: createViewLoader('kept-files'),
    setFileKept: (path, keep) =>
      fetchJson(`${jobPath}/kept-files`, {
        method: 'POST',
        headers: { 'content-type': 'application/json' },
        body: JSON.stringify({ path, keep }),
        // A tick must survive a reload that follows it at once.
        keepalive: true,
      }),
    getSitemap: createViewLoader('sitemap'),
    async listFiles() {
      const files = await fetchJson<{ name: string; size: number | null }[]>(`${jobPath}/files?run=${runId}`);
      return files.map((file) => ({ ...file, href: `${jobPath}/files/${encodeURIComponent(file.name)}?run=${runId}` }));
    },
  };
}
