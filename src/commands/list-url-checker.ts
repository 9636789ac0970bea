import { isMissingPage, ParentPageFinder } from '../checker/parent-page-finder.js';
import { createListFilter } from '../checker/url-patterns.js';
import type { Settings } from '../config/settings.js';
import type { FetchOptions, FetchResult } from '../downloader/middleware/redirect.js';
import { classifyDisallowedUrl } from '../downloader/middleware/robots.js';
import type { Network } from '../engine/network.js';
import { parseInputUrl } from '../input/url-parser.js';
import { addSuggestion, createUnprobedResult, type Result, type Suggestion } from '../model/result.js';
import { UrlRewriter } from '../model/url-rewrite.js';
import { withScheme } from '../util/schemeless-url.js';
import { type Credentials, isFtpUrl, stripCredentials } from '../util/url.js';
import { correctUrlTypos } from '../util/url-typos.js';

/** A result, with its redirect chain, which is undefined if no request was made. */
export interface ProbeResult {
  result: Result;
  fetchResult?: FetchResult;
}

/** The front page of the DOI resolver is no substitute for an article. */
const DOI_URL = /^https?:\/\/(?:dx\.|www\.)?doi\.org\//;

/** Checks the URLs of a list: applies its filters and `--rewrite`, and looks for a suggestion where a URL fails. */
export class ListUrlChecker {
  /** True once a `--rewrite` rule has matched a URL. */
  hasRewritten = false;
  readonly #network: Network;
  readonly #settings: Settings;
  readonly #filterUrl: ReturnType<typeof createListFilter>;
  readonly #parentPageFinder = new ParentPageFinder();

  constructor(network: Network, settings: Settings) {
    this.#network = network;
    this.#settings = settings;
    this.#filterUrl = createListFilter(settings, settings.header, network.session);
  }

  /**
   * Returns the result of a pending URL.
   *
   * @param url A stored URL, or the text of an invalid one that has a `correction`.
   */
  async checkUrl(url: string, credentials: Credentials | undefined): Promise<Result> {
    const { suggest, trackContent } = this.#settings;
    const requestUrl = credentials ? stripCredentials(url) : url;
    const correction = correctUrlTypos(requestUrl);
    const parsedUrl = correction && parseInputUrl(requestUrl);
    const { result, fetchResult }: ProbeResult =
      parsedUrl?.kind === 'other'
        ? { result: createUnprobedResult(parsedUrl.classification) }
        : await this.probeUrl(requestUrl, { credentials, getBodyMode: () => (trackContent ? 'content' : 'head') });
    const isFailing = result.verdict === 'broken' || result.verdict === 'invalid' || result.reason === 'soft_404';
    if (!suggest || !isFailing || result.suggestion) return result;

    const suggestion =
      (correction && (await this.#verifyCorrection(correction))) ??
      (fetchResult && (await this.#findParentPage(result, fetchResult.fetchOptions)));
    if (suggestion) addSuggestion(result, suggestion);
    return result;
  }

  /** Checks `url` as `--rewrite` changes it. The result has the URLs as they would be without that option. */
  async probeUrl(url: string, overrides: Partial<FetchOptions>): Promise<ProbeResult> {
    const skipClassification = this.#filterUrl(withScheme(url), overrides.credentials !== undefined);
    if (skipClassification) return { result: createUnprobedResult(skipClassification) };

    const { rewrite } = this.#settings;
    const rewriter = rewrite.length > 0 ? new UrlRewriter(rewrite) : undefined;
    const requestUrl = rewriter?.rewriteUrl(url) ?? url;
    const { result, fetchResult } = await this.#network.linkChecker.check(requestUrl, {
      allowPrivateIp: this.#network.allowPrivateInput,
      allowCleartext: requestUrl.startsWith('http:') || isFtpUrl(requestUrl),
      getBodyMode: () => 'head',
      beforeRequest: this.#guardRequest,
      rewriteTarget: rewriter && ((target) => new URL(rewriter.rewriteUrl(target.href))),
      ...overrides,
    });
    if (rewriter?.hasRewritten) {
      this.hasRewritten = true;
      result.finalUrl = rewriter.restoreUrl(result.finalUrl);
      result.suggestion = rewriter.restoreUrl(result.suggestion);
      for (const redirect of result.redirects) redirect.url = rewriter.restoreUrl(redirect.url);
    }
    return { result, fetchResult };
  }

  /** Applies the list's filter to redirect targets, and `--obey-robots` to every HTTP request. */
  readonly #guardRequest: NonNullable<FetchOptions['beforeRequest']> = async (url, fetchOptions, isRedirect) => {
    // Click trackers redirect to unsubscribe links.
    const classification = isRedirect ? this.#filterUrl(url, fetchOptions.credentials !== undefined, true) : undefined;
    if (classification) return { kind: 'prevented', classification };
    const obeysRobots = this.#settings.obeyRobots && !isFtpUrl(url.href);
    return obeysRobots ? this.#network.robots.beforeRequest(url, fetchOptions) : undefined;
  };

  /** The user did not list a parent page, so robots.txt applies to it even without `--obey-robots`. */
  readonly #guardParentRequest: FetchOptions['beforeRequest'] = async (url, fetchOptions, isRedirect) => {
    const prevented = await this.#guardRequest(url, fetchOptions, isRedirect);
    if (prevented || isFtpUrl(url.href)) return prevented;
    const classification = classifyDisallowedUrl(await this.#network.robots.getFile(url, fetchOptions), url);
    return classification && { kind: 'prevented', classification };
  };

  async #verifyCorrection({ url, description }: Suggestion): Promise<Suggestion | undefined> {
    const parsedUrl = parseInputUrl(url);
    if (parsedUrl.kind !== 'web' || parsedUrl.credentials) return undefined;
    const { result } = await this.probeUrl(parsedUrl.url, { isHighPriority: true });
    return result.verdict === 'ok' ? { url: result.redirects[0]?.url ?? result.finalUrl, description } : undefined;
  }

  async #findParentPage(
    result: Result,
    { allowPrivateIp, allowCleartext }: FetchOptions,
  ): Promise<Suggestion | undefined> {
    if (!isMissingPage(result)) return undefined;
    // After a redirect, as from a URL shortener, the parents that matter are those of the page that is missing.
    const missingUrl = result.reason === 'soft_404' ? (result.redirects[0]?.url ?? result.finalUrl) : result.finalUrl;
    if (DOI_URL.test(missingUrl)) return undefined;
    const overrides = { allowPrivateIp, allowCleartext, isHighPriority: true, beforeRequest: this.#guardParentRequest };
    return this.#parentPageFinder.findParentPage(
      new URL(missingUrl),
      async (url) => (await this.probeUrl(url, overrides)).result,
    );
  }
}
