import { setImmediate } from 'node:timers/promises';
import { createListFilter, type SessionScope } from '../checker/url-patterns.js';
import type { Settings } from '../config/settings.js';
import type { Link } from '../model/page.js';
import { type Classification, createUnprobedResult, type Result } from '../model/result.js';
import type { Reference } from '../parsers/reference.js';
import { cleanText, copyString, MAX_LINK_TEXT_LENGTH } from '../parsers/text.js';
import type { LedgerDatabase } from '../storage/ledger.js';
import { PageStore } from '../storage/pages.js';
import type { ResultStore } from '../storage/results.js';
import { clearScannedFiles, type ScanMember, storeScanMembers } from '../storage/scan-store.js';
import { SiteStore } from '../storage/sites.js';
import { SourceFiles } from '../storage/source-files.js';
import type { UrlStore } from '../storage/urls.js';
import { formatCount } from '../util/format.js';
import type { FoundFiles } from './find-files.js';
import { LinkResolver, type ResolvedLink } from './link-resolver.js';
import { createScanPage } from './scan-pages.js';
import { readSourceFile } from './source-file.js';

/** The part of a run that loading needs. The engine's `RunContext` satisfies it. */
export interface LoadContext {
  db: LedgerDatabase;
  runId: number;
  signal: AbortSignal;
  urls: UrlStore;
  results: ResultStore;
  network: { session?: SessionScope | undefined };
  logNotice(message: string): void;
}

/** A distinct file or URL of a scan. */
export interface ScanTarget extends ScanMember {
  kind: ResolvedLink['kind'];
  /** The fragments with which it is linked. */
  fragments?: Set<string>;
  /** Every link to it is an image. */
  isImage: boolean;
}

type LoadSettings = Pick<Settings, 'root' | 'external' | 'include' | 'exclude' | 'header'>;

/** The event loop gets a turn after this many files, so that SIGINT is handled. */
const FILES_PER_YIELD = 200;
const INVALID_URL: Classification = { verdict: 'invalid', reason: 'not_a_url', detail: 'This is not a valid URL.' };

/** Reads the files of a scan into the ledger, with the result of every link that needs no request. */
export class SourceLoader {
  readonly #context: LoadContext;
  readonly #settings: LoadSettings;
  readonly #files: FoundFiles;
  readonly #resolver: LinkResolver;
  readonly #pages: PageStore;
  readonly #sites: SiteStore;
  readonly #sourceFiles: SourceFiles;
  readonly #excludePatterns: RegExp[];
  readonly #filterUrl: ReturnType<typeof createListFilter>;
  readonly #targets = new Map<string, ScanTarget>();

  constructor(context: LoadContext, settings: LoadSettings, files: FoundFiles) {
    const { db, runId, urls } = context;
    this.#context = context;
    this.#settings = settings;
    this.#files = files;
    this.#resolver = new LinkResolver(settings.root, files.paths);
    this.#pages = new PageStore(db, runId, urls);
    this.#sites = new SiteStore(db, runId);
    this.#sourceFiles = new SourceFiles(db, runId);
    this.#excludePatterns = settings.exclude.map((pattern) => new RegExp(pattern));
    this.#filterUrl = createListFilter(settings, settings.header, context.network.session);
  }

  /** Stores the files as the pages of one site named `siteName`. Returns every file and URL, by path or URL. */
  async loadFiles(siteName: string): Promise<ReadonlyMap<string, ScanTarget>> {
    const { db, runId, signal, urls, results } = this.#context;
    clearScannedFiles(db, runId);
    const siteId = this.#sites.replaceSites([{ name: siteName, startId: urls.getOrCreateId('.', '') }])[0]?.id ?? 0;
    for (const { path, errorCode } of this.#files.unreadableDirectories) {
      this.#sites.setGap(siteId, 'unread', path, `The directory cannot be read (${errorCode}).`);
    }
    for (const [index, path] of this.#files.paths.entries()) {
      if (index % FILES_PER_YIELD === 0) await setImmediate(undefined, { signal });
      const errorMessage = await this.#loadFile(path);
      if (errorMessage) this.#sites.setGap(siteId, 'unread', path, errorMessage);
    }
    await this.#checkTargets();
    storeScanMembers(db, runId, siteId, this.#targets.values());
    results.reloadVerdictCounts();
    return this.#targets;
  }

  /** Returns why links of the file may be missing, if any are. */
  async #loadFile(path: string): Promise<string | undefined> {
    const { references, anchors, errorMessage } = await readSourceFile(path);
    const source = this.#getOrCreateTarget('path', path);
    const indexByTarget = new Map<string, number>();
    const links: Link[] = [];
    for (const reference of references) {
      const link = reference.kind === 'submission' ? undefined : this.#resolver.resolveLink(reference.rawUrl, path);
      if (!link) continue;
      const target = this.#addLinkTarget(link, reference);
      const index = indexByTarget.get(link.target) ?? indexByTarget.size;
      if (index === indexByTarget.size && target !== source) target.inLinks++;
      indexByTarget.set(link.target, index);
      const { element, position } = reference;
      const text = cleanText(reference.text, MAX_LINK_TEXT_LENGTH);
      links.push(
        position
          ? [index, element, text, link.fragment, position.line, position.column]
          : [index, element, text, link.fragment],
      );
    }
    source.isSource = true;
    source.outLinks = indexByTarget.size - Number(indexByTarget.has(path));
    const hasAnchors = !errorMessage && this.#resolver.findAnchorFile(path) === path;
    this.#pages.add(source.id, createScanPage(hasAnchors ? anchors : undefined, [...indexByTarget.keys()], links));
    this.#sourceFiles.add(source.id, path);
    return errorMessage;
  }

  #addLinkTarget({ kind, target: name, fragment }: ResolvedLink, { destination }: Reference): ScanTarget {
    const target = this.#getOrCreateTarget(kind, name);
    target.isImage &&= destination === 'image';
    if (fragment) {
      target.fragments ??= new Set();
      target.fragments.add(copyString(fragment));
    }
    return target;
  }

  #getOrCreateTarget(kind: ScanTarget['kind'], name: string): ScanTarget {
    let target = this.#targets.get(name);
    if (!target) {
      const id = this.#context.urls.getOrCreateId(name);
      target = { id, kind, isLocal: kind !== 'url', isSource: false, isImage: true, inLinks: 0, outLinks: 0 };
      this.#targets.set(copyString(name), target);
    }
    return target;
  }

  async #checkTargets(): Promise<void> {
    let rootedCount = 0;
    for (const [name, target] of this.#targets) {
      const result = target.kind === 'url' ? this.#checkUrlOffline(name) : this.#checkLocalTarget(name, target);
      if (result) this.#context.results.add(target.id, result);
      if (target.kind === 'unresolved' && name.startsWith('/')) rootedCount++;
      if (result?.verdict === 'ok' && target.fragments && !target.isSource) await this.#loadAnchors(name, target.id);
    }
    if (rootedCount === 0) return;
    this.#context.logNotice(`Skipped ${formatCount(rootedCount, 'link')} beginning with /. --root DIR checks them.`);
  }

  #checkLocalTarget(path: string, { kind, isSource }: ScanTarget): Result {
    const isExcluded = !isSource && this.#excludePatterns.some((pattern) => pattern.test(path));
    if (!isExcluded) return this.#resolver.checkLocalLink({ kind, target: path });
    return createUnprobedResult({ verdict: 'skipped', reason: 'excluded', detail: 'Excluded by --exclude.' });
  }

  /** Returns undefined if `text` must be requested. */
  #checkUrlOffline(text: string): Result | undefined {
    const classification = this.#classifyUrl(URL.parse(text), text);
    return classification && createUnprobedResult(classification);
  }

  #classifyUrl(url: URL | null, text: string): Classification | undefined {
    if (url && !/^https?:$/.test(url.protocol)) {
      return { verdict: 'skipped', reason: 'unsupported_scheme', detail: 'Only http: and https: URLs are checked.' };
    }
    if (!url) {
      const isExcluded = this.#excludePatterns.some((pattern) => pattern.test(text));
      return isExcluded ? { verdict: 'skipped', reason: 'excluded', detail: 'Excluded by --exclude.' } : INVALID_URL;
    }
    if (this.#settings.external) return this.#filterUrl(url);
    return { verdict: 'skipped', reason: 'external', detail: 'Not requested, because of --no-external.' };
  }

  /** Stores the anchors of a link target that is not itself scanned. */
  async #loadAnchors(path: string, urlId: number): Promise<void> {
    const anchorPath = this.#resolver.findAnchorFile(path);
    const content = anchorPath === undefined ? undefined : await readSourceFile(anchorPath);
    if (content && !content.errorMessage) this.#pages.add(urlId, createScanPage(content.anchors));
  }
}
