import { describeStatus } from '../checker/classifications.js';
import { classifyFetchResult } from '../checker/classify-result.js';
import { hasSamePath } from '../checker/redirect-target.js';
import type { DownloaderSettings } from '../downloader/downloader.js';
import type { FetchResult, FetchWithRedirects } from '../downloader/middleware/redirect.js';
import { loadPageParser } from '../downloader/page-parser.js';
import { splitFragment } from '../model/fragment.js';
import { type HttpResponse, isSuccessStatus, toBuffer } from '../model/http.js';
import { isHashRoute, type Rendering } from '../model/rendering.js';
import { getDocumentKind } from '../parsers/link-extractors.js';
import { BROWSER_HINT } from './browser-launcher.js';
import type { PageRenderer, PageSnapshot, RenderResult, StorageItem } from './page-renderer.js';
import { createRenderedResponse } from './rendered-response.js';
import { createResourceCache, ResourceLoader, toResourceResponse } from './resource-loader.js';
import { readsPageUrl } from './script-analysis.js';

export interface RenderMiddlewareOptions {
  /** The value of `--render`. */
  mode: 'auto' | 'always' | 'never';
  /** Undefined if no browser is installed, or `mode` is `never`. */
  renderer: PageRenderer | undefined;
  parserSettings: Pick<DownloaderSettings, 'agent' | 'collectPathReferences' | 'keepBodies' | 'extract'>;
  /** Returns the local storage that a login has for `origin`. */
  getLocalStorage?: ((origin: string) => readonly StorageItem[]) | undefined;
  accept: readonly number[];
  allowPrivate: boolean;
  signal: AbortSignal;
}

/** With `required`, only scripts can decide the verdict. With `optional`, the HTML decides it if rendering fails. */
type RenderNeed = 'required' | 'optional';

/** A redirect chain that ended with a response. */
type PageFetchResult = FetchResult & { finalResult: HttpResponse };

const MAX_SCRIPT_REDIRECTS = 5;

/**
 * Runs the page at the end of a redirect chain in a browser if it needs one, and replaces the response's content with
 * that of the DOM. A navigation by a script continues the chain.
 */
export class RenderMiddleware {
  readonly #fetchWithRedirects: FetchWithRedirects;
  readonly #options: RenderMiddlewareOptions;
  readonly #resourceCache = createResourceCache();
  /** They are kept for the run, because a browser requests a script only until it has cached it. */
  readonly #urlDependentScripts = new Set<string>();

  constructor(fetchWithRedirects: FetchWithRedirects, options: RenderMiddlewareOptions) {
    this.#fetchWithRedirects = fetchWithRedirects;
    this.#options = options;
  }

  /** Like the wrapped function, except that the URL may have a hash route. */
  readonly fetchWithRendering: FetchWithRedirects = async (url, fetchOptions, method) => {
    const routeHash = isHashRoute(url.hash) ? url.hash : '';
    const documentUrl = routeHash ? new URL(splitFragment(url.href)[0]) : url;
    const fetchResult = await this.#fetchWithRedirects(documentUrl, fetchOptions, method);
    return this.#renderIfNeeded(routeHash && fetchResult.hops.length === 0 ? { ...fetchResult, url } : fetchResult, 0);
  };

  #renderIfNeeded(fetchResult: FetchResult, redirectCount: number): FetchResult | Promise<FetchResult> {
    if (!hasResponse(fetchResult)) return fetchResult;
    const { fetchOptions, finalResult } = fetchResult;
    // A crawl will render a sample of such pages, and the browser can start while it waits for other responses.
    if (fetchOptions.render && finalResult.head?.hasScript && isSuccessStatus(finalResult.status)) {
      this.#options.renderer?.prepare();
    }
    const need = this.#getRenderNeed(fetchResult);
    return need ? this.#renderPage(fetchResult, need, redirectCount) : fetchResult;
  }

  #getRenderNeed(fetchResult: PageFetchResult): RenderNeed | undefined {
    const { url, finalResult, fetchOptions } = fetchResult;
    const { head, page, status, headers } = finalResult;
    const { mode, renderer, accept, parserSettings } = this.#options;
    const isForced = mode === 'always' || fetchOptions.render?.isForced;
    if (!head || !(isForced || head.isScriptShell || head.isScriptRedirect || url.hash)) return undefined;
    const isDocument = !fetchOptions.destination || fetchOptions.destination === 'uncertain';
    if (!isDocument || head.isCookieChallenge || getDocumentKind(url.href, headers['content-type'] ?? '') !== 'html') {
      return undefined;
    }
    // A bot challenge or a login page is not `ok`, and a shell with status 403 may be a challenge too.
    const { verdict, reason } = classifyFetchResult(fetchResult, accept);
    if (status === 404 || status === 410) return reason === 'needs_browser' ? 'required' : undefined;
    if (verdict !== 'ok' || !isSuccessStatus(status)) return undefined;
    if (head.isScriptRedirect || (page && (head.isScriptShell || url.hash))) return 'required';
    return renderer && (isForced || parserSettings.extract.length > 0) ? 'optional' : undefined;
  }

  async #renderPage(fetchResult: PageFetchResult, need: RenderNeed, redirectCount: number): Promise<FetchResult> {
    const { url, finalResult: response, fetchOptions } = fetchResult;
    const { mode, renderer, allowPrivate, signal } = this.#options;
    const createUnrendered = (errorMessage: string): FetchResult => {
      const statusSentence = isSuccessStatus(response.status)
        ? ''
        : `${describeStatus(response.status)} and a script shell. `;
      const rendering: Rendering = {
        isRendered: false,
        errorMessage: statusSentence + errorMessage,
        isInconclusive: need === 'required',
      };
      return { ...fetchResult, finalResult: { ...response, rendering } };
    };
    if (!renderer) {
      const cause = mode === 'never' ? '--render is never.' : `no browser was found. ${BROWSER_HINT}`;
      return createUnrendered(`Only scripts can show its content, and ${cause}`);
    }

    const allowPrivateIp = allowPrivate || (fetchOptions.allowPrivateIp && response.isPrivate === true);
    const loader = new ResourceLoader(this.#fetchWithRedirects, this.#resourceCache, {
      url,
      fetchOptions: { ...fetchOptions, allowPrivateIp },
      localStorage: this.#options.getLocalStorage?.(url.origin) ?? [],
    });
    const result = await this.#runPage(renderer, fetchResult, loader);
    signal.throwIfAborted();
    if (loader.fatalError) throw loader.fatalError;
    if (result.kind === 'failure') return createUnrendered(result.errorMessage);
    if (result.kind === 'snapshot') return this.#applySnapshot(fetchResult, result, loader, need);
    if (redirectCount === MAX_SCRIPT_REDIRECTS) {
      return createUnrendered(`Its scripts still redirect after ${MAX_SCRIPT_REDIRECTS} redirects.`);
    }
    return this.#renderIfNeeded(await this.#followScriptRedirect(fetchResult, result.url), redirectCount + 1);
  }

  async #runPage(renderer: PageRenderer, fetchResult: PageFetchResult, loader: ResourceLoader): Promise<RenderResult> {
    const { url, fragment = '', finalResult, fetchOptions } = fetchResult;
    // The body of a page is usually discarded after parsing.
    const { finalResult: document } = finalResult.body
      ? fetchResult
      : await this.#fetchWithRedirects(new URL(splitFragment(url.href)[0]), {
          ...fetchOptions,
          getBodyMode: () => 'resource',
          isHighPriority: true,
        });
    if (document.kind !== 'response' || document.status !== finalResult.status) {
      return { kind: 'failure', errorMessage: 'The page could not be downloaded again for the browser.' };
    }
    return renderer.render({
      url: isHashRoute(fragment) ? new URL(fragment, url) : url,
      document: toResourceResponse(document),
      localStorage: loader.localStorage,
      loadResource: async (request) => {
        const response = await loader.loadResource(request);
        if (response && request.type === 'script' && readsPageUrl(toBuffer(response.body).toString('latin1'))) {
          this.#urlDependentScripts.add(request.url);
        }
        return response;
      },
    });
  }

  /** A change of path through the History API becomes a hop, which sends no request. */
  async #applySnapshot(
    fetchResult: PageFetchResult,
    snapshot: PageSnapshot,
    loader: ResourceLoader,
    need: RenderNeed,
  ): Promise<FetchResult> {
    const { url, hops, finalResult: response, fetchOptions } = fetchResult;
    const { parserSettings } = this.#options;
    const finalResult = await createRenderedResponse({
      url,
      response,
      snapshot,
      loader,
      parsePage: await loadPageParser(parserSettings),
      extractsLinks: fetchOptions.getBodyMode(url) === 'page',
      isRequired: need === 'required',
      countsDataRequests: parserSettings.collectPathReferences,
      urlDependentScripts: this.#urlDependentScripts,
    });
    const location = URL.parse(splitFragment(snapshot.url)[0]);
    const hasMoved = location?.origin === url.origin && !hasSamePath(url, location);
    if (!hasMoved || need !== 'required' || url.hash || !isSuccessStatus(response.status)) {
      return { ...fetchResult, finalResult };
    }
    const hop = { url, response: { ...response, rendering: { isRendered: true } } };
    return { ...fetchResult, hops: [...hops, hop], url: location, fragment: '', finalResult };
  }

  /** Replays the response as a meta refresh to `targetUrl`, so that the rules for redirects apply to that URL. */
  async #followScriptRedirect(fetchResult: PageFetchResult, targetUrl: string): Promise<FetchResult> {
    const { url, hops, finalResult: response, fetchOptions } = fetchResult;
    const head = { title: '', heading: '', refreshUrl: targetUrl };
    let isFirstRequest = true;
    const rest = await this.#fetchWithRedirects(url, {
      ...fetchOptions,
      cacheMiddleware: async (request, send) => {
        if (!isFirstRequest) return send(request);
        isFirstRequest = false;
        return { ...response, status: 200, head };
      },
    });
    const hop = { url, response: { ...response, rendering: { isRendered: true } } };
    return { ...rest, hops: [...hops, hop, ...rest.hops.slice(1)] };
  }
}

function hasResponse(fetchResult: FetchResult): fetchResult is PageFetchResult {
  return fetchResult.finalResult.kind === 'response';
}
