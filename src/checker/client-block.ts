import type { FetchResult, FetchWithRedirects } from '../downloader/middleware/redirect.js';
import type { Classification } from '../model/result.js';
import { PromiseCache } from '../util/promise-cache.js';
import { createUnverified, describeStatus } from './classifications.js';

const MAX_CACHED_ORIGINS = 2000;

/** Detects a 4xx that rejects this client and not the URL, by comparing it with the status of the front page. */
export class ClientBlockDetector {
  readonly #fetchWithRedirects: FetchWithRedirects;
  readonly #statusByOrigin = new PromiseCache<number | undefined>({ maxSize: MAX_CACHED_ORIGINS });

  constructor(fetchWithRedirects: FetchWithRedirects) {
    this.#fetchWithRedirects = fetchWithRedirects;
  }

  /** Returns `blocked` if the front page has the same 4xx status. It makes at most one request per origin. */
  async detectBlock(fetchResult: FetchResult): Promise<Classification | undefined> {
    const { url, finalResult } = fetchResult;
    if (finalResult.kind !== 'response') return undefined;
    const { status } = finalResult;
    // A closed site and an asset host respond with 404 or 410 on the front page, to browsers too.
    if (status < 400 || status >= 500 || status === 404 || status === 410) return undefined;
    const isFrontPage = url.pathname === '/' && url.search === '';
    if (!isFrontPage && (await this.#getFrontPageStatus(fetchResult)) !== status) return undefined;
    const detail = `${describeStatus(status)} for the front page${isFrontPage ? '' : ' too'}; a browser may get a different response.`;
    return createUnverified('blocked', detail);
  }

  #getFrontPageStatus({ url, fetchOptions }: FetchResult): Promise<number | undefined> {
    return this.#statusByOrigin.get(url.origin, async () => {
      const { finalResult } = await this.#fetchWithRedirects(new URL('/', url), {
        ...fetchOptions,
        getBodyMode: () => 'none',
        isHighPriority: true,
      });
      return finalResult.kind === 'response' ? finalResult.status : undefined;
    });
  }
}
