import { getResponseBody, isSuccessStatus, type NetworkError } from '../../model/http.js';
import type { Classification } from '../../model/result.js';
import { MAX_ROBOTS_BYTES, parseRobots, type RobotsRules } from '../../parsers/robots-txt/robots-txt.js';
import type { SlotPool } from '../../scheduler/slot-pool.js';
import { PromiseCache } from '../../util/promise-cache.js';
import type { FetchOptions, FetchWithRedirects, PreventedRequest } from './redirect.js';
import { isProtocolError } from './retry.js';

/** An origin's robots.txt, or the rules that RFC 9309 prescribes when there is none. */
export interface RobotsFile {
  url: string;
  rules: RobotsRules;
  /** `absent` allows every URL, and `unreadable` disallows every URL. */
  state: 'read' | 'absent' | 'unreadable';
  status: number | null;
  /** Set if the origin itself could not be reached. */
  networkError?: NetworkError | undefined;
  /** Approximate size in memory. */
  bytes: number;
}

export interface RobotsMiddleware {
  /** Returns the robots.txt of the origin of `url`, from the cache if possible. */
  getFile(url: URL, fetchOptions: FetchOptions): Promise<RobotsFile>;
  /** A `FetchOptions.beforeRequest` hook. Returns why `url` must not be requested, or else applies Crawl-delay. */
  beforeRequest(url: URL, fetchOptions: FetchOptions): Promise<PreventedRequest | NetworkError | undefined>;
}

export interface RobotsMiddlewareOptions {
  slotPool: Pick<SlotPool, 'setCrawlDelay'>;
  /** The product token that selects a group of rules. */
  agent: string;
  sharedCache?: SharedRobotsCache | undefined;
}

const MAX_CRAWL_DELAY_MS = 30_000;
/** Holds forty maximum-size files of short rules. A file that is evicted while its host is in use is fetched again. */
const MAX_CACHE_BYTES = 128 * 1024 * 1024;
const MAX_CACHED_ORIGINS = 8192;
const CACHE_SIZE_LIMITS = {
  maxSize: MAX_CACHE_BYTES,
  minEntrySize: MAX_CACHE_BYTES / MAX_CACHED_ORIGINS,
  getSize: (file: RobotsFile) => file.bytes,
};
/** RFC 9309 allows caching for 24 hours. An unreadable file usually means a short outage. */
const TTL_MS = { read: 86_400_000, absent: 86_400_000, unreadable: 60_000 };
/** Short, because a user who has just edited a robots.txt will repeat the request to see the effect. */
const SHARED_TTL_MS = 60_000;

/** Fetches each origin's robots.txt once, and enforces it for the requests that install `beforeRequest`. */
export function createRobotsMiddleware(
  fetchWithRedirects: FetchWithRedirects,
  { slotPool, agent, sharedCache }: RobotsMiddlewareOptions,
): RobotsMiddleware {
  const defaultRules = { absent: parseRobots('', agent), unreadable: parseRobots('User-agent: *\nDisallow: /', agent) };
  const filesByOrigin = new PromiseCache<RobotsFile>({
    ...CACHE_SIZE_LIMITS,
    // PRIVATE_ADDRESS is our own rejection, and does not apply to a later request that has `allowPrivateIp`.
    getTtlMs: ({ networkError, state }) => (networkError?.code === 'PRIVATE_ADDRESS' ? 0 : TTL_MS[state]),
  });

  async function fetchFile(origin: string, { allowPrivateIp, allowCleartext }: FetchOptions): Promise<RobotsFile> {
    const fetchOptions = { allowPrivateIp, allowCleartext, getBodyMode: () => MAX_ROBOTS_BYTES, isHighPriority: true };
    const { url, finalResult, hops } = await fetchWithRedirects(new URL('/robots.txt', origin), fetchOptions);
    const response = finalResult.kind === 'response' ? finalResult : undefined;
    const body = response && isSuccessStatus(response.status) ? getResponseBody(response) : undefined;
    const stateWithoutBody = response && response.status < 500 && response.status !== 429 ? 'absent' : 'unreadable';
    const rules = body ? parseRobots(body.toString(), agent) : defaultRules[stateWithoutBody];
    const isUnreachable = finalResult.kind === 'error' && hops.length === 0 && !isProtocolError(finalResult.code);
    return {
      url: url.href,
      rules,
      state: body ? 'read' : stateWithoutBody,
      status: response?.status ?? hops.at(-1)?.response.status ?? null,
      networkError: isUnreachable ? finalResult : undefined,
      bytes: rules.bytes,
    };
  }

  function getFile({ origin }: URL, fetchOptions: FetchOptions): Promise<RobotsFile> {
    const loadFile = () => fetchFile(origin, fetchOptions);
    return filesByOrigin.get(origin, sharedCache ? () => sharedCache.getFile(origin, loadFile) : loadFile);
  }

  return {
    getFile,
    async beforeRequest(url, fetchOptions) {
      const file = await getFile(url, fetchOptions);
      if (file.networkError) return file.networkError;
      const classification = classifyBlockedRequest(file, url);
      if (classification) return { kind: 'prevented', classification };
      if (file.rules.crawlDelayMs > 0) slotPool.setCrawlDelay(url.host, file.rules.crawlDelayMs);
      return undefined;
    },
  };
}

/** Returns the `skipped` classification of a URL that `file` disallows, or undefined if the URL is allowed. */
export function classifyDisallowedUrl({ rules, state, status }: RobotsFile, { href }: URL): Classification | undefined {
  if (rules.allows(href)) return undefined;
  const { line, rule } = rules.explain(href);
  const detail =
    state === 'read'
      ? `Line ${line} of robots.txt forbids it (${rule}).`
      : `robots.txt could not be read${status ? ` (status ${status})` : ''}, which forbids the whole site.`;
  return { verdict: 'skipped', reason: 'robots', detail };
}

/** Returns undefined if `url` is allowed and the file's Crawl-delay can be obeyed. */
function classifyBlockedRequest(file: RobotsFile, url: URL): Classification | undefined {
  const disallowed = classifyDisallowedUrl(file, url);
  if (disallowed) {
    // After a 5xx, RFC 9309 disallows the request, but the cause is the server's outage and not a rule of the site.
    const isOutage = (file.status ?? 0) >= 500;
    return isOutage ? { verdict: 'unverified', reason: 'unavailable', detail: disallowed.detail } : disallowed;
  }
  const { crawlDelayMs } = file.rules;
  if (crawlDelayMs <= MAX_CRAWL_DELAY_MS) return undefined;
  const [delaySeconds, maxSeconds] = [crawlDelayMs / 1000, MAX_CRAWL_DELAY_MS / 1000];
  const detail = `robots.txt asks for ${delaySeconds} s between requests, and the limit is ${maxSeconds} s.`;
  return { verdict: 'unverified', reason: 'rate_limited', detail };
}

/** A second cache level, shared by runs that have the same user agent and the same private-address policy. */
export class SharedRobotsCache {
  readonly #filesByOrigin = new PromiseCache<RobotsFile>({
    ...CACHE_SIZE_LIMITS,
    getTtlMs: ({ state }) => (state === 'unreadable' ? 0 : SHARED_TTL_MS),
  });

  /** Returns the file of `origin` that any run has fetched or is fetching, or else calls `loadFile`. */
  async getFile(origin: string, loadFile: () => Promise<RobotsFile>): Promise<RobotsFile> {
    let isOwnLoad = false;
    try {
      return await this.#filesByOrigin.get(origin, () => {
        isOwnLoad = true;
        return loadFile();
      });
    } catch (error) {
      if (isOwnLoad) throw error;
      // The run that was fetching the file has been aborted.
      return this.getFile(origin, loadFile);
    }
  }
}
