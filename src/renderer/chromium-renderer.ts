import { availableParallelism } from 'node:os';
import pLimit from 'p-limit';
import { BrowserProcess } from './browser-process.js';
import { BrowserTab, getFirstLine, type TabSettings } from './browser-tab.js';
import type { PageRenderer, RenderRequest, RenderResult } from './page-renderer.js';

export interface ChromiumRendererOptions extends TabSettings {
  executablePath: string;
  logNotice(message: string): void;
}

/** A browser, and those of its tabs that are free or still opening. */
interface TabPool {
  browser: BrowserProcess;
  ready: Promise<void>;
  idleTabs: Promise<BrowserTab>[];
}

/** A page spends most of its time waiting, so there are more tabs than cores. */
const MAX_TAB_COUNT = Math.min(3 * availableParallelism(), 12);
/** Opening a tab costs as much as several pages, so a run gets one for each this many pages that it has requested. */
const PAGES_PER_TAB = 6;
/** It gets another whenever a page takes this long, since that page is probably waiting. */
const SLOW_PAGE_MS = 1500;
/** Shared by all runs of the process, so that the jobs of a server cannot exhaust its memory together. */
const limitProcessTabs = pLimit(MAX_TAB_COUNT);

/** Renders pages in a pool of reused tabs. The browser starts when it is needed, and again if it has crashed. */
export class ChromiumRenderer implements PageRenderer {
  readonly #options: ChromiumRendererOptions;
  readonly #limitTabs = pLimit(1);
  #pool: TabPool | undefined;
  #requestCount = 0;
  #launchErrorMessage: string | undefined;
  #isClosed = false;

  constructor(options: ChromiumRendererOptions) {
    this.#options = options;
  }

  prepare(): void {
    if (this.#pool) return;
    try {
      const pool = this.#getPool();
      const tab = this.#openTab(pool);
      tab.catch(() => {});
      pool.idleTabs.push(tab);
    } catch {
      // `render` gets the same error, and reports it.
    }
  }

  render(request: RenderRequest): Promise<RenderResult> {
    this.#raiseTabLimit(Math.ceil(++this.#requestCount / PAGES_PER_TAB));
    return new Promise((resolve, reject) => {
      this.#limitTabs(() => limitProcessTabs(() => this.#renderInTab(request, resolve))).catch(reject);
    });
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    await this.#pool?.browser.close();
  }

  /** Calls `onResult` before the tab is reset, so that the caller can already enqueue the page's links. */
  async #renderInTab(request: RenderRequest, onResult: (result: RenderResult) => void, isRetry = false): Promise<void> {
    let pool: TabPool | undefined;
    let tab: BrowserTab | undefined;
    let result: RenderResult;
    try {
      pool = this.#getPool();
      tab = await (pool.idleTabs.pop() ?? this.#openTab(pool));
      const timer = setTimeout(() => this.#raiseTabLimit(this.#limitTabs.concurrency + 1), SLOW_PAGE_MS);
      result = await tab.render(request).finally(() => clearTimeout(timer));
    } catch (error) {
      const errorMessage = this.#launchErrorMessage ?? `The browser could not open a tab (${getFirstLine(error)}).`;
      result = { kind: 'failure', errorMessage };
    }
    if (result.kind === 'failure') {
      await tab?.close();
      // The exit of the whole browser fails every open page, whichever of them caused it.
      const isBlameless = pool?.browser.connection.isConnected === false || tab?.hasServedPage === false;
      return isBlameless && !isRetry ? this.#renderInTab(request, onResult, true) : onResult(result);
    }
    onResult(result);
    if (tab && (await tab.reset(request.url.origin))) pool?.idleTabs.push(Promise.resolve(tab));
    else await tab?.close();
  }

  #raiseTabLimit(tabCount: number): void {
    this.#limitTabs.concurrency = Math.min(Math.max(tabCount, this.#limitTabs.concurrency), MAX_TAB_COUNT);
  }

  async #openTab({ browser, ready }: TabPool): Promise<BrowserTab> {
    await ready;
    return BrowserTab.open(browser.connection, this.#options);
  }

  #getPool(): TabPool {
    if (this.#isClosed || this.#launchErrorMessage) throw new Error('The renderer is closed');
    if (this.#pool?.browser.connection.isConnected) return this.#pool;
    void this.#pool?.browser.close();
    const { executablePath, logNotice } = this.#options;
    const browser = new BrowserProcess(executablePath);
    const ready = browser.waitUntilReady().catch((error) => {
      if (this.#isClosed || this.#launchErrorMessage) throw error;
      this.#launchErrorMessage = `The browser did not start (${getFirstLine(error)}). Name another one with --browser.`;
      logNotice(`${executablePath}: ${this.#launchErrorMessage}`);
      throw error;
    });
    this.#pool = { browser, ready, idleTabs: [] };
    return this.#pool;
  }
}
