import pLimit from 'p-limit';
import type { CheckResult } from '../checker/link-checker.js';
import type { FetchOptions } from '../downloader/middleware/redirect.js';
import { getResponseBody } from '../model/http.js';
import type { Rendering } from '../model/rendering.js';
import type { Task } from '../storage/task-queue.js';
import { stripCredentials } from '../util/url.js';
import type { CrawlContext } from './crawl-context.js';
import type { CrawlRecord, CrawlRecords, CrawlStore } from './crawl-store.js';
import type { FetchOptionsFactory } from './fetch-options.js';
import type { LinkFollower } from './link-follower.js';
import { selectPagesToRender } from './render-selection.js';
import { isRepresented, readScriptProfile, type ScriptProfile } from './script-profile.js';
import type { Site } from './sites.js';

export interface PageSamplerOptions {
  context: Pick<CrawlContext, 'network' | 'transactions' | 'signal'>;
  store: CrawlStore;
  linkFollower: LinkFollower;
  fetchOptionsFactory: FetchOptionsFactory;
  getAcceptingSites(urlId: number): Site[];
  createRecords(task: Task, checkResult: CheckResult): CrawlRecords;
}

interface Sample {
  urlId: number;
  profile: ScriptProfile;
}

/** The outcome of running a page, which is not yet stored. */
interface RenderedPage {
  urlId: number;
  rendering: Rendering;
  /** Absent if the stored page is kept because its scripts redirect or fail. Its HTML has content of its own. */
  record?: CrawlRecord;
}

const RENDER_CONCURRENCY = 16;
/** The samples of a site are kept in memory until all are rendered. */
const SITE_CONCURRENCY = 4;

/** Renders those pages with both content and scripts that `selectPagesToRender` selects. */
export class PageSampler {
  readonly #options: PageSamplerOptions;

  constructor(options: PageSamplerOptions) {
    this.#options = options;
  }

  /**
   * Renders one round of pages. Returns false if none was selected. A resumed run renders the same pages: the samples
   * of a site are stored in one transaction, and any other selection is stored before it is rendered.
   */
  async renderNextRound(sites: readonly Site[]): Promise<boolean> {
    const { context, store } = this.#options;
    if (!context.network.canRender) return false;
    let hasSampled = false;
    if (store.renderings.getSelectedUrlIds().length === 0) {
      await pLimit(SITE_CONCURRENCY).map(sites, async ({ id, scope }) => {
        context.transactions.flushDeferred();
        const { sampleIds, requiredIds } = selectPagesToRender(store.renderings, id, scope.pathPrefix);
        const renderedPages = await this.#renderSamples(sampleIds);
        hasSampled ||= sampleIds.length > 0;
        context.transactions.write(() => {
          for (const urlId of sampleIds) store.renderings.setState(urlId, 'candidate', true);
          for (const page of renderedPages) this.#storePage(page);
          for (const urlId of requiredIds) store.renderings.setState(urlId, 'selected', true);
        });
      });
    }
    const urlIds = store.renderings.getSelectedUrlIds();
    await pLimit(RENDER_CONCURRENCY).map(urlIds, async (urlId) => {
      const page = await this.#renderPage(urlId);
      context.transactions.write(() => this.#storePage(page));
    });
    return hasSampled || urlIds.length > 0;
  }

  /** Returns the rendered pages in the order of `urlIds`, without those that another page represents. */
  async #renderSamples(urlIds: readonly number[]): Promise<RenderedPage[]> {
    const limit = pLimit(RENDER_CONCURRENCY);
    // Any file that only one page requests matters in a search for orphans.
    if (this.#options.context.network.fetchRequirements.collectPathReferences || urlIds.length === 1) {
      return limit.map(urlIds, (urlId) => this.#renderPage(urlId));
    }
    const samples = await limit.map(urlIds, async (urlId) => ({ urlId, profile: await this.#fetchProfile(urlId) }));
    const samplesByScriptKey = new Map<string, Sample[]>();
    for (const sample of samples.toSorted((left, right) => left.profile.size - right.profile.size)) {
      const { scriptKey } = sample.profile;
      samplesByScriptKey.set(scriptKey, [...(samplesByScriptKey.get(scriptKey) ?? []), sample]);
    }
    const pages = await limit.map(samplesByScriptKey.values(), (group) => this.#renderDistinctSamples(group));
    return pages.flat().sort((left, right) => urlIds.indexOf(left.urlId) - urlIds.indexOf(right.urlId));
  }

  /** Renders `samples`, which have the same scripts, except those in which the scripts would find nothing new. */
  async #renderDistinctSamples(samples: readonly Sample[]): Promise<RenderedPage[]> {
    const pages: RenderedPage[] = [];
    const profiles: ScriptProfile[] = [];
    let selectors = '';
    for (const { urlId, profile } of samples) {
      if (profiles.length > 0 && isRepresented(profile, profiles, selectors)) continue;
      const page = await this.#renderPage(urlId);
      pages.push(page);
      if (!page.rendering.inertSelectors) {
        const otherSamples = samples.filter((sample) => !pages.some((other) => other.urlId === sample.urlId));
        const otherPages = await pLimit(RENDER_CONCURRENCY).map(otherSamples, (other) => this.#renderPage(other.urlId));
        return [...pages, ...otherPages];
      }
      profiles.push(profile);
      selectors += ` ${page.rendering.inertSelectors.join(' ')}`;
    }
    return pages;
  }

  /** A page that cannot be downloaded gets a profile that matches no other. */
  async #fetchProfile(urlId: number): Promise<ScriptProfile> {
    const { url, fetchOptions } = this.#createRequest(urlId);
    const bodyOptions = fetchOptions && { ...fetchOptions, getBodyMode: () => 'resource' as const };
    const { network } = this.#options.context;
    const response = bodyOptions && (await network.fetchWithRedirects(new URL(url), bodyOptions)).finalResult;
    if (response?.kind !== 'response' || response.status !== 200) return { scriptKey: url, names: new Set(), size: 0 };
    return readScriptProfile(getResponseBody(response).toString('latin1'), url);
  }

  async #renderPage(urlId: number): Promise<RenderedPage> {
    const { context, store, createRecords } = this.#options;
    const unrendered = { urlId, rendering: { isRendered: false } };
    const { url, fetchOptions } = this.#createRequest(urlId);
    if (!fetchOptions) return unrendered;
    const render = { ...fetchOptions.render, isForced: true };
    const checkResult = await context.network.linkChecker.check(url, { ...fetchOptions, render });
    if (checkResult.result.finalUrl !== url) return unrendered;
    const { requested: record } = createRecords({ id: urlId, url: store.urls.getUrl(urlId) }, checkResult);
    const { rendering, page } = record;
    return typeof rendering === 'object' && rendering.isRendered && page ? { urlId, rendering, record } : unrendered;
  }

  #storePage({ urlId, rendering, record }: RenderedPage): void {
    const { store, linkFollower, getAcceptingSites } = this.#options;
    if (record) linkFollower.replaceRecord(record, getAcceptingSites(urlId));
    store.renderings.setRendering(urlId, rendering, true);
  }

  /** `fetchOptions` is undefined if no site accepts the URL. */
  #createRequest(urlId: number): { url: string; fetchOptions: FetchOptions | undefined } {
    const { context, store, fetchOptionsFactory, getAcceptingSites } = this.#options;
    context.signal.throwIfAborted();
    const sites = getAcceptingSites(urlId);
    const trustingSite = sites.find(({ id }) => store.siteUrls.get(id, urlId)?.isTrusted);
    const site = trustingSite ?? sites[0];
    const isTrusted = trustingSite !== undefined && context.network.allowPrivateInput;
    return {
      url: stripCredentials(store.urls.getUrl(urlId)),
      fetchOptions: site && fetchOptionsFactory.createForLink(site, isTrusted),
    };
  }
}
