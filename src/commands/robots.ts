import { classifyNetworkError } from '../checker/classify-network-error.js';
import { type Options, parseSettings } from '../config/settings.js';
import type { FetchOptions } from '../downloader/middleware/redirect.js';
import type { RobotsFile, RobotsMiddleware } from '../downloader/middleware/robots.js';
import { createDefaultRequirements, prepareNetwork } from '../engine/network.js';
import { describeNonHttpUrl, isHttpUrl, parseInputUrl } from '../input/url-parser.js';
import { assertCredentialsHaveHost } from '../model/header-rules.js';
import type { Hooks } from '../model/run.js';
import type { RespondedOriginStore } from '../storage/runs.js';
import { UsageError } from '../util/errors.js';
import { maskPasswords } from '../util/redaction.js';
import { isSchemeless, withScheme } from '../util/schemeless-url.js';

/** Whether robots.txt allows one URL. */
export interface RobotsDecision {
  url: string;
  allowed: boolean;
  /** A sentence that names the robots.txt and its matching line. */
  explanation: string;
}

/** For a command that has no run in which to record origins. */
export const EMPTY_ORIGIN_STORE: RespondedOriginStore = { add() {}, has: () => false, getSample: () => [] };

/**
 * Fetches the robots.txt of each URL, and returns its decision for that URL.
 *
 * @throws {UsageError} If an option is invalid, or an element of `inputUrls` is not an HTTP URL.
 */
export async function explainRobots(
  inputUrls: readonly string[],
  options: Options<'robots'> & Hooks,
): Promise<RobotsDecision[]> {
  const { signal = new AbortController().signal, onNotice = () => {}, onProgress: _, ...commandOptions } = options;
  const settings = parseSettings('robots', commandOptions);
  const urls = inputUrls.map((inputUrl) => {
    const parsedUrl = parseInputUrl(inputUrl);
    if (isHttpUrl(parsedUrl)) return parsedUrl.url;
    throw new UsageError(`"${maskPasswords(inputUrl)}" has no robots.txt. ${describeNonHttpUrl(parsedUrl)}`);
  });
  assertCredentialsHaveHost(settings.header);
  const createNetwork = await prepareNetwork(settings, createDefaultRequirements(settings.header), {});
  const network = createNetwork({
    respondedOrigins: EMPTY_ORIGIN_STORE,
    signal,
    logNotice: onNotice,
    estimateRemainingMs: () => 0,
  });
  const aborted = new Promise<never>((_, reject) => signal.addEventListener('abort', () => reject(signal.reason)));
  try {
    const decisions = await Promise.race([Promise.all(urls.map((url) => fetchDecision(url, network.robots))), aborted]);
    await network.assertOnline();
    return decisions;
  } finally {
    await network.close();
  }
}

/** A URL without a scheme falls back to HTTP if its HTTPS origin does not respond. */
async function fetchDecision(inputUrl: string, robots: RobotsMiddleware): Promise<RobotsDecision> {
  const fetchOptions: FetchOptions = {
    allowPrivateIp: true,
    allowCleartext: inputUrl.startsWith('http:'),
    getBodyMode: () => 'none',
  };
  let url = withScheme(inputUrl);
  let file = await robots.getFile(url, fetchOptions);
  if (file.networkError && isSchemeless(inputUrl)) {
    const httpUrl = withScheme(inputUrl, 'http');
    const httpFile = await robots.getFile(httpUrl, fetchOptions);
    if (!httpFile.networkError) [url, file] = [httpUrl, httpFile];
  }
  return { url: url.href, allowed: file.rules.allows(url.href), explanation: explainDecision(file, url) };
}

function explainDecision(
  { url: robotsUrl, rules, state, status, networkError: failure }: RobotsFile,
  url: URL,
): string {
  if (failure) {
    return `No response for ${robotsUrl}, which disallows every URL. ${classifyNetworkError(failure, url).detail}`;
  }
  if (state !== 'read') {
    const effect = state === 'absent' ? 'allows' : 'disallows';
    return `${robotsUrl} responded with ${status ?? 'something that is not HTTP'}, which ${effect} every URL.`;
  }
  const { line, rule } = rules.explain(url.href);
  return line === null ? `No rule of ${robotsUrl} applies.` : `Line ${line} of ${robotsUrl} says: ${rule}`;
}
