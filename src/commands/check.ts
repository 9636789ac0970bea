import { basename, resolve } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { type Options, parseSettings, type Settings } from '../config/settings.js';
import { executeRun, type RunJob } from '../engine/execute-run.js';
import { createDefaultRequirements, type FetchRequirements } from '../engine/network.js';
import type { RunContext } from '../engine/run-context.js';
import type { RunEnvironment } from '../engine/run-dependencies.js';
import { createRunHandle, type Emit, type Running } from '../engine/run-handle.js';
import { addImpliedFormats } from '../exporters/exporters.js';
import { createRedirectChecker, findExpectColumnIndex } from '../exporters/list-columns.js';
import { reuseListResults } from '../history/result-reuse.js';
import { getListName, readList, type UrlList, type UrlListItem } from '../input/input-readers.js';
import { getInputFragment } from '../input/url-parser.js';
import { getCleanUrl } from '../model/clean-url.js';
import { assertCredentialsHaveHost } from '../model/header-rules.js';
import type { RedirectCheck } from '../model/redirect-check.js';
import type { Result } from '../model/result.js';
import { findIdColumnIndex, type Hooks } from '../model/run.js';
import { attachListEntry, ListRowStore } from '../storage/list-rows.js';
import { type ListResult, readListResults } from '../storage/results.js';
import { readRun } from '../storage/runs.js';
import type { Task } from '../storage/task-queue.js';
import { UsageError } from '../util/errors.js';
import { maskPasswords } from '../util/redaction.js';
import type { Credentials } from '../util/url.js';
import { ListUrlChecker } from './list-url-checker.js';
import { computeListDigest, loadList, reloadSameList } from './load-list.js';

/** The options of `linkledger check` in camel case, with the caller's hooks. */
export type CheckOptions = Options<'check'> & Hooks;

/** The path of a list, `-` for standard input, a stream of a list file, or an iterable of URLs. */
export type CheckInput = string | NodeJS.ReadableStream | Iterable<UrlListItem> | AsyncIterable<UrlListItem>;

/** A list that the caller has opened, such as an upload. It can be read only once. */
export interface OpenedList extends UrlList {
  /** Lists with the same name have the same run target, and share an output directory. */
  name: string;
  /** Credentials by URL id, set once the rows are in the ledger. A list that has them resumes without being read. */
  credentialsByUrlId?: Map<number, Credentials> | undefined;
  /** A run of the same ledger whose rows a new run copies. It requires `credentialsByUrlId`. */
  sourceRunId?: number | undefined;
}

/** The result for one URL of the list. A row with several URLs gives one for each, with the same `position`. */
export interface CheckedRow extends Result {
  /** The row's 1-based position in the list. */
  position: number;
  /** The cell in the column named `id`, or `position` if there is no such column. */
  id: string;
  /** The URL as written in the list, with any password masked. */
  url: string;
  /** The name of the URL's column. */
  column: string;
  /** The name of the row's sheet, if the list is a workbook. */
  sheet?: string;
  /** All cells of the row. Those of a workbook begin with the name of the sheet, as in results.csv. */
  cells: string[];
  /** The URL to store: after permanent redirects, without tracking and session parameters. Empty unless `ok`. */
  cleanUrl: string;
  /** With `expectColumn`: how the redirects compare with the row's expected target, if it has one. */
  redirectCheck: RedirectCheck | undefined;
}

/**
 * Checks every URL of a list. Yields rows in order of completion, not in list order.
 *
 * @throws {UsageError} If an option is unknown or invalid, or `input` is a URL instead of a path.
 */
export function startCheck(
  input: CheckInput | OpenedList,
  options: CheckOptions = {},
  environment: RunEnvironment = {},
): Running<CheckedRow> {
  const { signal, onProgress, onNotice, ...commandOptions } = options;
  const settings = parseSettings('check', commandOptions);
  assertCredentialsHaveHost(settings.header);
  if (settings.failOn.includes('redirect_mismatch') && settings.expectColumn === undefined) {
    throw new UsageError('--fail-on redirect_mismatch needs --expect-column, the column of expected targets.');
  }
  if (typeof input === 'string' && /^https?:\/\//i.test(input)) {
    throw new UsageError('check reads a string as the path of a list. Put a single URL in an array.');
  }
  return createRunHandle(signal, async (signal, emit) => {
    const list = isOpenedList(input) ? input : await readList(input, settings);
    const job = new CheckJob(input, list, settings, emit);
    const runSettings = { ...settings, format: addImpliedFormats(settings.format, { workbook: list.workbook }) };
    return executeRun(job, runSettings, { signal, onProgress, onNotice }, environment).finally(() => job.close());
  });
}

class CheckJob implements RunJob {
  readonly command = 'check';
  readonly target: string;
  readonly label: string;
  readonly name: string;
  readonly fetchRequirements: FetchRequirements;
  readonly #path: string | undefined;
  readonly #list: UrlList;
  readonly #openedList: OpenedList | undefined;
  readonly #settings: Settings;
  readonly #emit: Emit<CheckedRow> | undefined;
  /** Read from the list on each attempt, and never stored. */
  #credentialsByUrlId = new Map<number, Credentials>();

  constructor(input: CheckInput | OpenedList, list: UrlList, settings: Settings, emit: Emit<CheckedRow> | undefined) {
    const path = typeof input === 'string' && input !== '-' ? input : undefined;
    const openedList = isOpenedList(input) ? input : undefined;
    this.target = path ? resolve(path) : input === '-' ? 'standard input' : (openedList?.name ?? 'a list');
    this.label = path ? basename(this.target) : this.target;
    this.name = getListName(path ?? openedList?.name ?? '-');
    this.fetchRequirements = createDefaultRequirements(settings.header);
    this.#path = path;
    this.#list = list;
    this.#openedList = openedList;
    this.#settings = settings;
    this.#emit = emit;
  }

  async loadInput(runContext: RunContext): Promise<void> {
    validateExpectColumn(this.#list, this.#settings);
    for (const notice of this.#list.notices ?? []) runContext.logNotice(notice);
    const rowStore = new ListRowStore(runContext.db, runContext.runId);
    const digest = this.#path ? await computeListDigest(this.#path, this.#settings) : null;
    if (digest !== null && digest === rowStore.digest) return;
    const sourceRunId = this.#openedList?.sourceRunId;
    if (sourceRunId !== undefined && !runContext.isResumed) rowStore.copyFromRun(sourceRunId);
    // A file may be edited between attempts. The ledger has the only copy of an upload, so another must not replace it.
    const loadRows = this.#openedList && runContext.isResumed ? reloadSameList : loadList;
    const credentialsByUrlId =
      this.#openedList?.credentialsByUrlId ?? (await loadRows(this.#list, rowStore, runContext));
    if (credentialsByUrlId.size > 0) runContext.network.assertCanSendCredentials('the credentials in the URL list');
    if (this.#openedList) this.#openedList.credentialsByUrlId = credentialsByUrlId;
    this.#credentialsByUrlId = credentialsByUrlId;
    // Without a digest, the next attempt reads the list again and so recovers the credentials.
    rowStore.digest = credentialsByUrlId.size === 0 ? digest : null;
  }

  async processPendingWork(runContext: RunContext): Promise<void> {
    const { db, runId, network, queue, results, transactions, signal } = runContext;
    const rowStore = new ListRowStore(db, runId);
    // Copied rows may have brought results with them.
    if (this.#openedList?.sourceRunId !== undefined) results.reloadVerdictCounts();
    await reuseListResults(runContext, this.#settings);
    for (const _ of rowStore.enqueuePendingUrls(queue)) await setImmediate(undefined, { signal });
    const { archive, archiveApi, rewrite } = this.#settings;
    const isFirstCheck = !runContext.isResumed && results.verdictCounts.ok === 0;
    const usesArchive = archive || archiveApi !== undefined;
    // Such a row is emitted after its lookup.
    const awaitsArchive = ({ verdict }: Result) => usesArchive && (verdict === 'broken' || verdict === 'suspect');
    const emitRows = this.#emit && (await startEmittingRows(runContext, rowStore, this.#emit, awaitsArchive));
    const urlChecker = new ListUrlChecker(network, this.#settings);
    const checkUrl = async ({ id, url }: Task) => {
      const result = await urlChecker.checkUrl(url, this.#credentialsByUrlId.get(id));
      transactions.defer(() => results.add(id, result));
      if (emitRows && !awaitsArchive(result)) await emitRows(id, result);
    };
    await runContext.drainQueue(checkUrl, { onHostDone: network.closeIdleConnections });
    if (rewrite.length > 0 && isFirstCheck && !urlChecker.hasRewritten) {
      runContext.logNotice('--rewrite matched no URL, so the list was checked as it is written.');
    }
    if (usesArchive) await (await import('./archive-lookup.js')).lookUpArchivedCopies(runContext, archiveApi, emitRows);
  }

  /** Releases a list that was not read to its end. */
  async close(): Promise<void> {
    const batches = this.#list.batches[Symbol.asyncIterator]();
    // `return` skips the cleanup of a generator that has not started.
    if (this.#path) await batches.next().catch(() => {});
    await batches.return?.();
  }
}

function isOpenedList(input: unknown): input is OpenedList {
  return typeof input === 'object' && input !== null && 'batches' in input;
}

/** Throws UsageError unless `--expect-column`, if it is set, names a column of `list` other than its URL column. */
function validateExpectColumn({ columns, urlColumns }: UrlList, { expectColumn }: Settings): void {
  if (expectColumn === undefined) return;
  const columnIndex = findExpectColumnIndex(columns, expectColumn);
  if (columnIndex < 0) {
    const columnNames = maskPasswords(columns.join(', '));
    throw new UsageError(`--expect-column needs a column of the list, not "${expectColumn}". It has ${columnNames}.`);
  }
  if (urlColumns.includes(columnIndex)) {
    throw new UsageError(`--expect-column "${expectColumn}" is the URL column. Name the old URLs with --url-column.`);
  }
}

/** Emits the rows that already have a result, and returns a function that emits all rows of one URL. */
async function startEmittingRows(
  { db, runId, signal }: Pick<RunContext, 'db' | 'runId' | 'signal'>,
  rowStore: ListRowStore,
  emit: Emit<CheckedRow>,
  isDeferred: (result: Result) => boolean,
): Promise<(urlId: number, result: Result) => Promise<void>> {
  const run = readRun(db, runId);
  const { columns, urlColumn } = run;
  const checkRedirect = createRedirectChecker(run);
  const idColumn = findIdColumnIndex({ columns });
  const emitRow = (row: ListResult) => {
    const { rowNumber, line: _line, values: _values, sheetIndex, columnIndex, ...result } = row;
    const sheet = run.listLayout?.workbook?.sheets[sheetIndex]?.name;
    return emit({
      ...result,
      position: rowNumber,
      id: row.cells[idColumn] ?? String(rowNumber),
      column: columns[columnIndex] ?? '',
      ...(sheet !== undefined && { sheet }),
      cleanUrl: getCleanUrl(row, getInputFragment(row.url)),
      redirectCheck: checkRedirect(row),
    });
  };
  for (const row of readListResults(db, runId)) {
    signal.throwIfAborted();
    if (row.verdict !== 'pending' && !isDeferred(row)) await emitRow(row);
  }
  const readRowsByUrlId = rowStore.createRowLookup();
  return async (urlId, result) => {
    for (const entry of readRowsByUrlId(urlId)) await emitRow(attachListEntry({ ...result }, entry, urlColumn ?? 0));
  };
}
