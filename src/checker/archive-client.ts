import { setTimeout } from 'node:timers/promises';
import type { FetchWithRedirects } from '../downloader/middleware/redirect.js';
import { getResponseBody } from '../model/http.js';
import { RunError } from '../util/errors.js';
import { classifyFetchResult } from './classify-result.js';

export interface ArchiveClientOptions {
  fetchWithRedirects: FetchWithRedirects;
  /** The value of `--archive-api`. Default: the Internet Archive. */
  apiUrl: string | undefined;
  allowPrivateIp: boolean;
  signal: AbortSignal;
}

/** `archiveUrl` is empty if the archive has no working copy. */
export type ArchiveLookup = { archiveUrl: string } | { errorMessage: string };

/** The part of a response of the Wayback availability API that is read. Nothing guarantees its types. */
interface Availability {
  archived_snapshots?: { closest?: { available?: unknown; url?: unknown; status?: unknown } };
}

const WAYBACK_API_URL = 'https://archive.org/wayback/available';
/** The minimum time between two lookups. An archive that the user names is often their own. */
const INTERVAL_MS = { wayback: 1000, other: 200 };
const MAX_RESPONSE_BYTES = 64 * 1024;

/** A client of the Wayback availability API. Call `findSnapshot` for one URL at a time. */
export class ArchiveClient {
  readonly #options: ArchiveClientOptions;
  #nextLookupAt = 0;

  constructor(options: ArchiveClientOptions) {
    this.#options = options;
  }

  /** True if lookups go to the Internet Archive, which has only public sites. */
  get isWayback(): boolean {
    return (this.#options.apiUrl ?? WAYBACK_API_URL) === WAYBACK_API_URL;
  }

  /** Looks up the latest copy of `url`. A failure of the archive, or of the route to it, is a result. */
  async findSnapshot(url: string): Promise<ArchiveLookup> {
    const { fetchWithRedirects, apiUrl = WAYBACK_API_URL, allowPrivateIp, signal } = this.#options;
    await setTimeout(Math.max(0, this.#nextLookupAt - performance.now()), undefined, { signal });
    this.#nextLookupAt = performance.now() + INTERVAL_MS[this.isWayback ? 'wayback' : 'other'];
    const requestUrl = new URL(apiUrl);
    requestUrl.searchParams.set('url', url);
    try {
      const fetchOptions = { allowPrivateIp, allowCleartext: false, getBodyMode: () => MAX_RESPONSE_BYTES };
      const fetchResult = await fetchWithRedirects(requestUrl, fetchOptions);
      const { finalResult } = fetchResult;
      if (finalResult.kind === 'response' && finalResult.body) return parseAvailability(getResponseBody(finalResult));
      return { errorMessage: classifyFetchResult(fetchResult, []).detail };
    } catch (error) {
      // A list of intranet URLs can be checked on a machine that has no route to the archive.
      if (error instanceof RunError && !signal.aborted) return { errorMessage: error.message };
      throw error;
    }
  }
}

function parseAvailability(body: Buffer): ArchiveLookup {
  let snapshots: Availability['archived_snapshots'];
  try {
    snapshots = (JSON.parse(body.toString()) as Availability).archived_snapshots;
  } catch {
    // Handled below, as is JSON of another shape.
  }
  if (!snapshots) return { errorMessage: 'The response is not JSON with the key archived_snapshots.' };
  const { available, url, status = 200 } = snapshots.closest ?? {};
  const snapshotUrl = available !== false && Number(status) < 400 && typeof url === 'string' ? URL.parse(url) : null;
  return { archiveUrl: snapshotUrl && /^https?:$/.test(snapshotUrl.protocol) ? snapshotUrl.href : '' };
}
