import type { FetchOptions, FetchResult, FetchWithRedirects } from '../downloader/middleware/redirect.js';
import type { HttpResponse } from '../model/http.js';
import type { Classification } from '../model/result.js';
import { matchesNotFoundPhrase } from '../parsers/page-signatures.js';
import { PromiseCache } from '../util/promise-cache.js';
import { createOk, createUnverified, describeStatus } from './classifications.js';
import { getBaselineUrls } from './soft-404.js';

const MAX_CACHED_BASELINES = 2000;

/**
 * Detects a page that a client-side router shows although the status is 404, as on a static host whose error page is
 * the application. It compares the rendered view with that of a random URL.
 */
export class ClientRouteDetector {
  readonly #fetchWithRendering: FetchWithRedirects;
  readonly #baselines = new PromiseCache<HttpResponse | undefined>({ maxSize: MAX_CACHED_BASELINES });

  constructor(fetchWithRendering: FetchWithRedirects) {
    this.#fetchWithRendering = fetchWithRendering;
  }

  /** Returns the classification that replaces `http_error`, or undefined if the view confirms the status. */
  async detectRoute({ url, finalResult, fetchOptions }: FetchResult): Promise<Classification | undefined> {
    if (finalResult.kind !== 'response' || !finalResult.rendering?.isRendered || !finalResult.head) return undefined;
    const { status, head, rendering } = finalResult;
    if (head.isEmpty || matchesNotFoundPhrase(head.title) || matchesNotFoundPhrase(head.heading)) return undefined;

    const baseline = await this.#getBaseline(url, fetchOptions);
    if (baseline?.rendering?.textDigest === rendering.textDigest) return undefined;
    const hasOwnHeading =
      baseline?.head && (baseline.head.title !== head.title || baseline.head.heading !== head.heading);
    return hasOwnHeading
      ? createOk(`${describeStatus(status)}, but its scripts show a page.`)
      : createUnverified('needs_browser', `${describeStatus(status)}, and its scripts show what may be an error page.`);
  }

  #getBaseline(url: URL, fetchOptions: FetchOptions): Promise<HttpResponse | undefined> {
    const { cacheKey, randomUrl } = getBaselineUrls(url);
    return this.#baselines.get(cacheKey, async () => {
      const { finalResult } = await this.#fetchWithRendering(randomUrl, { ...fetchOptions, isHighPriority: true });
      return finalResult.kind === 'response' && !finalResult.rendering?.isInconclusive ? finalResult : undefined;
    });
  }
}
