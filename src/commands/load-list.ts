import { createHash } from 'node:crypto';
import { statSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { setImmediate } from 'node:timers/promises';
import type { RunContext } from '../engine/run-context.js';
import type { ListOptions, ListRow, UrlList } from '../input/input-readers.js';
import type { ParsedUrl } from '../input/url-parser.js';
import { createUnprobedResult } from '../model/result.js';
import type { ListRowStore } from '../storage/list-rows.js';
import { readListResults } from '../storage/results.js';
import { getHost } from '../storage/urls.js';
import { UsageError } from '../util/errors.js';
import { maskPasswords } from '../util/redaction.js';
import type { Credentials } from '../util/url.js';

type LoadContext = Pick<RunContext, 'db' | 'runId' | 'isResumed' | 'urls' | 'results' | 'network' | 'signal'>;

const ROWS_PER_BATCH = 5000;
const DIGEST_CHUNK_BYTES = 256 * 1024;

/** The list differs from that of the unfinished run that it would resume. */
export class ListConflictError extends UsageError {
  constructor() {
    super(
      'An unfinished job has this name and a different list. Resume or delete that job, give this list another name, ' +
        'or add --restart to begin a new run.',
    );
  }
}

/** Replaces the run's rows with those of `list`. Returns the credentials that its URLs contained, by URL id. */
export async function loadList(
  list: UrlList,
  rowStore: ListRowStore,
  { urls, results, network, signal, isResumed }: LoadContext,
): Promise<Map<number, Credentials>> {
  const credentialsByUrlId = new Map<number, Credentials>();

  /** The stored URL has its password masked, so a numeric suffix distinguishes URLs that differ only in the password. */
  function assignIdWithCredentials(url: string, credentials: Credentials): number {
    const { user, password } = credentials;
    const userinfo = `${encodeURIComponent(user)}${password && ':x'}@`;
    const maskedUrl = maskPasswords(url.replace('//', `//${userinfo}`));
    for (let suffix = 1; ; suffix++) {
      const id = urls.getOrCreateId(suffix === 1 ? maskedUrl : maskedUrl.replace('@', `${suffix}@`));
      const existing = credentialsByUrlId.get(id) ?? credentials;
      credentialsByUrlId.set(id, existing);
      if (existing.user === user && existing.password === password) return id;
    }
  }

  /** Returns the URL's id. Also stores the result of a URL that cannot be requested. */
  function assignId(parsedUrl: ParsedUrl): number {
    if (parsedUrl.kind === 'web') {
      const { url, credentials } = parsedUrl;
      return credentials ? assignIdWithCredentials(url, credentials) : urls.getOrCreateId(url);
    }
    // A malformed row's text may equal another row's valid URL. Its detail names its line, so it goes in the row's note.
    const { text, classification } = parsedUrl;
    // It stays pending until a request has verified its correction.
    if (parsedUrl.correction) return urls.getOrCreateId(text, getHost(parsedUrl.correction.url));
    const isBadRow = classification.reason === 'bad_row';
    const id = urls.getOrCreateId(isBadRow ? `(bad row) ${text}` : text, '');
    results.add(id, createUnprobedResult(isBadRow ? { ...classification, detail: '' } : classification));
    return id;
  }

  /** A host's URLs are checked together. With adjacent ids, a commit of their results rewrites few database pages. */
  function addRows(rows: readonly ListRow[]): void {
    const urlsByHost = new Map<string, [rowIndex: number, ParsedUrl][]>();
    rows.forEach(({ parsedUrl }, index) => {
      const host = parsedUrl.kind === 'web' ? parsedUrl.host : '';
      if (!urlsByHost.get(host)?.push([index, parsedUrl])) urlsByHost.set(host, [[index, parsedUrl]]);
    });
    const urlIds = new Uint32Array(rows.length);
    for (const hostUrls of urlsByHost.values()) {
      for (const [index, parsedUrl] of hostUrls) urlIds[index] = assignId(parsedUrl);
    }
    for (const [index, row] of rows.entries()) {
      rowStore.add(urlIds[index] ?? 0, row, getRowNote(row.parsedUrl));
    }
  }

  rowStore.clear(list);
  let rowCount = 0;
  let bufferedRows: ListRow[] = [];
  for await (const batch of list.batches) {
    signal.throwIfAborted();
    bufferedRows = bufferedRows.concat(batch);
    rowCount += batch.length;
    if (!isResumed) network.prepareForRequests(rowCount);
    if (bufferedRows.length >= ROWS_PER_BATCH) addRows(bufferedRows.splice(0));
  }
  addRows(bufferedRows);
  rowStore.saveLayout(list);
  if (isResumed) rowStore.deleteUnlistedResults();
  return credentialsByUrlId;
}

/**
 * Calls `loadList` for a resumed run whose rows must not change.
 *
 * @throws {ListConflictError} If the rows of `list` differ from the stored ones. The load is then rolled back.
 */
export async function reloadSameList(
  list: UrlList,
  rowStore: ListRowStore,
  context: LoadContext,
): Promise<Map<number, Credentials>> {
  const storedDigest = await hashStoredRows(context);
  const credentialsByUrlId = await loadList(list, rowStore, context);
  if ((await hashStoredRows(context)) !== storedDigest) throw new ListConflictError();
  return credentialsByUrlId;
}

/** Hashes a list file with the options that affect its parsing. Returns null for a pipe, which can be read only once. */
export async function computeListDigest(path: string, options: ListOptions): Promise<string | null> {
  const { encoding, urlColumn, sheet, expectColumn } = options;
  if (!statSync(path).isFile()) return null;
  const hash = createHash('sha256').update(JSON.stringify([encoding, urlColumn, sheet, expectColumn]));
  // A stream would allocate a buffer for each chunk, faster than the garbage collector frees them.
  const buffer = Buffer.allocUnsafe(DIGEST_CHUNK_BYTES);
  const file = await open(path);
  try {
    for (;;) {
      const { bytesRead } = await file.read(buffer);
      if (bytesRead === 0) return hash.digest('hex');
      hash.update(buffer.subarray(0, bytesRead));
    }
  } finally {
    await file.close();
  }
}

async function hashStoredRows({ db, runId, signal }: Pick<RunContext, 'db' | 'runId' | 'signal'>): Promise<string> {
  const hash = createHash('sha256');
  for (const { position, cells } of readListResults(db, runId)) {
    hash.update(JSON.stringify(cells));
    if (position % ROWS_PER_BATCH === 0) await setImmediate(undefined, { signal });
  }
  return hash.digest('hex');
}

/** Returns the part of a result's `detail` that applies to this row only. */
function getRowNote(parsedUrl: ParsedUrl): string | undefined {
  if (parsedUrl.kind === 'web') return parsedUrl.note;
  return parsedUrl.classification.reason === 'bad_row' ? parsedUrl.classification.detail : undefined;
}
