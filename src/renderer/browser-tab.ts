import { LAUNCH_TIMEOUT_MS } from './browser-launcher.js';
import type { DevToolsConnection, DevToolsSession } from './devtools-connection.js';
import type { PageSnapshot, RenderFailure, RenderRequest, RenderResult, ResourceType } from './page-renderer.js';
import { createStorageScript, PAGE_API, PAGE_SCRIPT } from './page-script.js';
import { raceTimeout } from './race-timeout.js';
import { RequestInterceptor } from './request-interceptor.js';

export interface TabSettings {
  userAgent: string;
  /** The limit for a page to settle. */
  timeoutMs: number;
}

/** The return value of `createSnapshot` in `PAGE_SCRIPT`. */
type RawSnapshot = Pick<PageSnapshot, 'html' | 'heading' | 'text' | 'isBlank' | 'polledUrls' | 'selectors'> & {
  resourceUrls: string[];
  /** Whether the HTML parser has reached the end of the document. */
  isParsed: boolean;
};

/** The page has a desktop's viewport, which is painted at a small scale into a small window. */
const DEVICE_METRICS = {
  width: 1280,
  height: 1024,
  deviceScaleFactor: 1,
  mobile: false,
  scale: 0.05,
  dontSetVisibleSize: true,
};
/** A full-screen window paints no toolbar. A minimized one would run no animation frames. Tested on Linux only. */
const WINDOW = process.platform === 'linux' ? ({ newWindow: true, windowState: 'fullscreen' } as const) : {};
/** How long a responsive page may take for one command after its timeout. */
const COMMAND_TIMEOUT_MS = 5000;
/** An infinite list is loaded this many times. */
const MAX_SCROLL_ROUNDS = 5;
const MAX_SCROLL_STEPS = 40;
const MAX_SCRIPT_ERRORS = 10;
const MAX_KNOWN_RESOURCES = 10_000;
/** A new tab has a new process, which bounds the memory that pages leak. */
const MAX_PAGES_PER_TAB = 500;
const STACK_TRACE = /\n {4}at .*/s;

/** A tab with its own browser context. It renders one page at a time, and keeps no cookie or storage between pages. */
export class BrowserTab {
  /** False if the last `render` failed before the tab had requested the page, which therefore is not the cause. */
  hasServedPage = false;
  readonly #session: DevToolsSession;
  readonly #mainFrameId: string;
  readonly #timeoutMs: number;
  readonly #disposeContext: () => Promise<unknown>;
  /** The resources of earlier pages, which the browser may serve from its memory cache. */
  readonly #knownResourceTypes = new Map<string, ResourceType>();
  readonly #scriptErrors = new Set<string>();
  #interceptor: RequestInterceptor | undefined;
  #storageScriptId: string | undefined;
  #pageCount = 0;
  #hasCrashed = false;
  #onCrash: () => void = () => {};

  private constructor(
    session: DevToolsSession,
    mainFrameId: string,
    timeoutMs: number,
    disposeContext: () => Promise<unknown>,
  ) {
    this.#session = session;
    this.#mainFrameId = mainFrameId;
    this.#timeoutMs = timeoutMs;
    this.#disposeContext = disposeContext;
    const handleCrash = () => {
      this.#hasCrashed = true;
      this.#onCrash();
    };
    session.on('Inspector.targetCrashed', handleCrash).on('Inspector.detached', handleCrash);
    session.on('Runtime.exceptionThrown', ({ exceptionDetails: { exception, text } }) => {
      const message = String(exception?.description ?? exception?.value ?? text).replace(STACK_TRACE, '');
      if (this.#scriptErrors.size < MAX_SCRIPT_ERRORS) this.#scriptErrors.add(message);
    });
    session.on('Page.javascriptDialogOpening', ({ type }) => {
      session.send('Page.handleJavaScriptDialog', { accept: type === 'beforeunload' }).catch(() => {});
    });
    session.on('Fetch.requestPaused', (paused) => this.#interceptor?.handleRequest(paused));
  }

  static async open(connection: DevToolsConnection, { userAgent, timeoutMs }: TabSettings): Promise<BrowserTab> {
    const { browserSession } = connection;
    const { browserContextId } = await browserSession.send('Target.createBrowserContext');
    await browserSession.send('Browser.setDownloadBehavior', { behavior: 'deny', browserContextId });
    const { targetId } = await browserSession.send('Target.createTarget', {
      url: 'about:blank',
      browserContextId,
      ...WINDOW,
    });
    const { sessionId } = await browserSession.send('Target.attachToTarget', { targetId, flatten: true });
    const session = connection.openSession(sessionId);
    // The main frame has the id of its target.
    const tab = new BrowserTab(session, targetId, timeoutMs, () =>
      browserSession.send('Target.disposeBrowserContext', { browserContextId }),
    );
    const setup = Promise.all([
      session.send('Page.enable'),
      session.send('Runtime.enable'),
      session.send('Fetch.enable'),
      session.send('Page.addScriptToEvaluateOnNewDocument', { source: PAGE_SCRIPT }),
      session.send('Emulation.setUserAgentOverride', { userAgent, acceptLanguage: 'en-US' }),
      session.send('Emulation.setDeviceMetricsOverride', DEVICE_METRICS),
      session.send('Emulation.setFocusEmulationEnabled', { enabled: true }),
    ]);
    if (await raceTimeout(setup, LAUNCH_TIMEOUT_MS)) return tab;
    await tab.close();
    throw new Error(`it did not respond within ${LAUNCH_TIMEOUT_MS} ms`);
  }

  /** After a `failure`, the tab must be closed. After any other result, it must be reset. */
  async render(request: RenderRequest): Promise<RenderResult> {
    const interceptor = new RequestInterceptor(this.#session, this.#mainFrameId, request);
    this.#interceptor = interceptor;
    this.#scriptErrors.clear();
    try {
      return await Promise.race([
        this.#loadPage(request, interceptor),
        interceptor.redirectUrl.then((url) => ({ kind: 'redirect', url }) as const),
        new Promise<RenderFailure>((resolve) => {
          this.#onCrash = () => resolve(createFailure('The page crashed the browser tab.'));
          if (this.#hasCrashed) this.#onCrash();
        }),
      ]);
    } catch (error) {
      return createFailure(`The browser could not run the page (${getFirstLine(error)}).`);
    } finally {
      this.#interceptor = undefined;
      interceptor.isClosed = true;
      this.hasServedPage = interceptor.hasServedDocument;
      if (this.#knownResourceTypes.size > MAX_KNOWN_RESOURCES) this.#knownResourceTypes.clear();
      for (const [url, type] of interceptor.requestedTypes) this.#knownResourceTypes.set(url, type);
    }
  }

  /**
   * Stops the page at `origin` and deletes what it stored. Returns false if the tab cannot be reused. It does not
   * navigate to about:blank, for which the browser would start a new process, without the compiled scripts.
   */
  async reset(origin: string): Promise<boolean> {
    const session = this.#session;
    const clearState = async () => {
      await this.#evaluate('unload()');
      const identifier = this.#storageScriptId;
      this.#storageScriptId = undefined;
      await Promise.all([
        session.send('Storage.clearDataForOrigin', { origin, storageTypes: 'indexeddb,cache_storage' }),
        session.send('Network.clearBrowserCookies'),
        session.send('Runtime.discardConsoleEntries'),
        identifier && session.send('Page.removeScriptToEvaluateOnNewDocument', { identifier }),
      ]);
      return true;
    };
    if (++this.#pageCount === MAX_PAGES_PER_TAB) return false;
    return (await raceTimeout(clearState(), COMMAND_TIMEOUT_MS).catch(() => false)) === true;
  }

  async close(): Promise<void> {
    await raceTimeout(this.#disposeContext(), COMMAND_TIMEOUT_MS).catch(() => {});
  }

  async #loadPage({ url, localStorage }: RenderRequest, interceptor: RequestInterceptor): Promise<RenderResult> {
    const deadline = performance.now() + this.#timeoutMs;
    const navigate = async () => {
      if (localStorage.length > 0) {
        const source = createStorageScript(url.origin, localStorage);
        const script = await this.#session.send('Page.addScriptToEvaluateOnNewDocument', { source });
        this.#storageScriptId = script.identifier;
      }
      const { errorText } = await this.#session.send('Page.navigate', { url: url.href });
      if (errorText) throw new Error(errorText);
      return this.#waitUntilSettled(interceptor);
    };
    // The location is read before scrolling, during which some pages change it.
    const settledUrl = await raceTimeout(navigate(), this.#timeoutMs);
    if (settledUrl !== undefined) await raceTimeout(this.#scrollThroughPage(interceptor), deadline - performance.now());
    const isSettled = settledUrl !== undefined || !interceptor.hasPendingRequests;

    const snapshot = await raceTimeout(
      this.#callPageApi<RawSnapshot>(interceptor, 'createSnapshot()'),
      COMMAND_TIMEOUT_MS,
    );
    // Part of a document would lack the anchors and the text of the rest.
    if (!snapshot?.isParsed)
      return createFailure(`The page's scripts were still running after --timeout (${this.#timeoutMs} ms).`);
    const { html, heading, text, isBlank, resourceUrls, polledUrls, selectors } = snapshot;
    const cachedResources = resourceUrls.flatMap((resourceUrl) => {
      const type = interceptor.requestedTypes.has(resourceUrl) ? undefined : this.#knownResourceTypes.get(resourceUrl);
      return type ? [{ url: resourceUrl, type }] : [];
    });
    // The page's scripts can replace the built-ins that `PAGE_SCRIPT` calls, so the types are not guaranteed.
    return {
      kind: 'snapshot',
      url: String(settledUrl ?? url.href),
      html: String(html),
      heading: String(heading),
      text: String(text),
      isBlank: isBlank === true,
      isSettled,
      cachedResources,
      polledUrls: polledUrls.map(String),
      selectors: selectors?.map(String),
      scriptErrors: [...this.#scriptErrors],
    };
  }

  /** Waits for an interval in which no request is pending and the DOM does not change. Returns the page's location. */
  async #waitUntilSettled(interceptor: RequestInterceptor): Promise<string> {
    for (;;) {
      await interceptor.waitForPendingRequests();
      const { activityCount } = interceptor;
      const url = await this.#callPageApi<string>(interceptor, 'waitUntilIdle()');
      if (interceptor.activityCount === activityCount) return url;
    }
  }

  async #scrollThroughPage(interceptor: RequestInterceptor): Promise<void> {
    for (let round = 0; round < MAX_SCROLL_ROUNDS; round++) {
      if (!(await this.#callPageApi<boolean>(interceptor, `scrollNext(${MAX_SCROLL_STEPS})`))) return;
      await this.#waitUntilSettled(interceptor);
    }
  }

  /** Throws if the load of `interceptor` has ended, so that a loop that outlasts it cannot act on the next page. */
  async #callPageApi<Value>(interceptor: RequestInterceptor, call: string): Promise<Value> {
    if (this.#interceptor !== interceptor) throw new Error('The page has been unloaded');
    return this.#evaluate(call);
  }

  async #evaluate<Value>(call: string): Promise<Value> {
    const { result, exceptionDetails } = await this.#session.send('Runtime.evaluate', {
      expression: `${PAGE_API}.${call}`,
      awaitPromise: true,
      returnByValue: true,
    });
    if (exceptionDetails) throw new Error(exceptionDetails.exception?.description ?? exceptionDetails.text);
    return result.value;
  }
}

/** Returns the first line of the message of `error`. That of a script's exception has a stack trace. */
export function getFirstLine(error: unknown): string {
  return (error instanceof Error ? error.message : String(error)).split('\n', 1)[0]?.slice(0, 200) ?? '';
}

function createFailure(errorMessage: string): RenderFailure {
  return { kind: 'failure', errorMessage };
}
