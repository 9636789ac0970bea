import {
  formatPath,
  getBasename,
  getDirname,
  joinPath,
  normalizeForComparison,
  pathFromUrl,
} from '../file-sources/file-path.js';
import { getRelativePath, type Mount } from '../file-sources/mounts.js';
import { mayContainLinks } from '../parsers/file-types.js';
import { type ParsedDocument, parsePage } from '../parsers/link-extractors.js';
import { findPathReferences } from '../parsers/path-references.js';
import type { ListedDirectory } from '../storage/files.js';
import { getExtension } from '../util/url.js';
import type { Installations } from './applications/installations.js';
import type { CrawlResponses } from './crawl-responses.js';
import { type CrawledSite, getSitePath } from './crawled-site.js';
import { decodeBase64Parts, isImagePath } from './derived-urls.js';
import type { FileIndex } from './file-index.js';
import { isPage } from './file-roles.js';
import type { FileUsage } from './file-usage.js';
import { NameFragments } from './name-fragments.js';
import type { OriginalFinder } from './original-finder.js';
import { getLastTwoSegments, stripAllExtensions } from './path-segments.js';
import { createReferenceReason, ReferenceMatcher } from './reference-matcher.js';
import type { UrlMatcher } from './url-matcher.js';

export interface ReferenceTracerDependencies {
  site: CrawledSite;
  mounts: readonly Mount[];
  directories: readonly ListedDirectory[];
  index: FileIndex;
  urlMatcher: UrlMatcher;
  originals: OriginalFinder;
  installations: Installations;
  usage: FileUsage;
  responses: CrawlResponses;
}

const PROSE_FILE = /\.(?:txt|md|rst)$/i;
const PATTERN_OR_DIRECTORY = /\*|\/$/;
/** A version or content hash before the extension. */
const VERSION_SUFFIX = /[._-]v?(?:\d[\d.x]*|[\da-f]{6,})(?=\.\w+$)/;

/**
 * Marks as possibly used the files that documents, URLs and path references may refer to. Each `referrer` parameter is
 * the URL or path that contains the reference, and is cited in the file's reason.
 */
export class ReferenceTracer {
  readonly #site: CrawledSite;
  readonly #index: FileIndex;
  readonly #urlMatcher: UrlMatcher;
  readonly #originals: OriginalFinder;
  readonly #installations: Installations;
  readonly #usage: FileUsage;
  readonly #responses: CrawlResponses;
  readonly #referenceMatcher: ReferenceMatcher;
  readonly #nameFragments = new NameFragments();
  /** The paths of the directories whose listing failed, by normalized basename. */
  readonly #incompleteDirectories: Map<string, string>;
  /** The directories whose modules are already marked because of a script loader. */
  readonly #loaderDirectories = new Set<string>();
  /** The URLs and path references whose originals are already marked; many pages repeat each. */
  readonly #resolvedReferences = new Set<string>();
  #unlistedFileReason: string | undefined;

  constructor({
    site,
    mounts,
    directories,
    index,
    urlMatcher,
    originals,
    installations,
    usage,
    responses,
  }: ReferenceTracerDependencies) {
    this.#site = site;
    this.#index = index;
    this.#urlMatcher = urlMatcher;
    this.#originals = originals;
    this.#installations = installations;
    this.#usage = usage;
    this.#responses = responses;
    this.#incompleteDirectories = new Map(
      directories
        .filter((directory) => directory.errorMessage && directory.path !== '')
        .map(({ path }) => [getBasename(normalizeForComparison(path)), path]),
    );
    this.#referenceMatcher = new ReferenceMatcher(index, urlMatcher, {
      mounts,
      nameFragments: this.#nameFragments,
      isOwnHost: (host) => URL.canParse(`http://${host}`) && site.isOwnHost(new URL(`http://${host}`)),
      hasCrawledIndexPage: (directory) =>
        index.indexPagesByDirectory.get(normalizeForComparison(directory)).some((page) => responses.files.has(page)),
    });
  }

  /** Describes the first reference to code or data that an incomplete listing hides; that file may refer to any other. */
  get unlistedFileReason(): string | undefined {
    return this.#unlistedFileReason;
  }

  /**
   * Parses a page, style sheet, script or data file that the crawl did not read, and marks what it refers to.
   *
   * @param filePath The listed file that `bytes` came from, if any.
   */
  addDocument(bytes: Buffer, document: { url: string; contentType: string }, referrer: string, filePath = ''): void {
    const parsed = parsePage(bytes, { ...document, robotsHeader: '', agent: '', pathReferences: true });
    this.addParsedDocument(parsed, document, referrer, filePath);
  }

  /** Like `addDocument`, for content that the caller has parsed. */
  addParsedDocument(
    parsed: ParsedDocument | undefined,
    document: { url: string; contentType: string },
    referrer: string,
    filePath: string,
  ): void {
    const { head, page } = parsed ?? {};
    const baseDirectory = getDirname(getSitePath(new URL(document.url)));
    const reason = `It is used by ${formatPath(referrer)}, which may be in use.`;
    const documentRoots = this.#findDocumentRoots(baseDirectory);
    for (const url of (page?.targets ?? []).flatMap((target) => URL.parse(target) ?? [])) {
      for (const root of this.#site.isOwnHost(url) ? documentRoots : []) {
        const { files, symlinks } = this.#urlMatcher.match(joinPath(root, getSitePath(url)));
        this.#usage.markPossiblyUsed([...files, ...symlinks], reason);
      }
      this.addIndirectTargets(url, referrer);
      if (!document.contentType.includes('html') || !this.#site.isOwnHost(url)) continue;
      // The links of an HTML fragment are relative to the page that includes it, and not to its own URL.
      const targetPath = getSitePath(url);
      const isFragment =
        !head?.title || (!this.#responses.files.has(filePath) && this.#urlMatcher.match(targetPath).files.length === 0);
      if (!isFragment) continue;
      const relativePath = getRelativePath(baseDirectory, targetPath) ?? targetPath;
      this.#usage.markPossiblyUsed(this.#referenceMatcher.matchRelativePath(relativePath), reason);
    }
    this.addPathReferences(page?.pathReferences ?? [], referrer, filePath);
  }

  /**
   * Marks the files that `references`, as `findPathReferences` returns them, may refer to.
   *
   * @param filePath The listed file that contains the references, if any.
   */
  addPathReferences(references: readonly string[], referrer: string, filePath = ''): void {
    for (const reference of references) {
      if (PATTERN_OR_DIRECTORY.test(reference) && PROSE_FILE.test(filePath)) continue;
      if (this.#installations.isBaseReference(reference)) continue;
      if (!this.#responses.urlPaths.has(reference.replace(/^\//, ''))) this.#detectUnlistedFile(reference, referrer);
      const files = this.#referenceMatcher.matchReference(reference, referrer);
      this.#usage.markPossiblyUsed(files, createReferenceReason(reference, referrer));
      this.#markReferencedOriginals(reference, referrer);
    }
    if (filePath.endsWith('.js') && references.includes('*.js'))
      this.#markLoaderModules(getDirname(filePath), referrer);
  }

  /** Marks the files that `url` may use without being their URL: through its query, a rewrite or another host. */
  addIndirectTargets(url: URL, referrer: string): void {
    if (!/^https?:$/.test(url.protocol) || this.#resolvedReferences.has(url.href)) return;
    this.#resolvedReferences.add(url.href);
    const urlPath = getSitePath(url);
    const isOwnHost = this.#site.isOwnHost(url);
    const inQuery = url.search ? findPathReferences([url.search, ...url.searchParams.values()].join('\n')) : [];
    this.addPathReferences(
      isOwnHost ? inQuery : inQuery.filter((reference) => reference.startsWith('//') || isImagePath(reference)),
      referrer,
    );
    const targets = isOwnHost ? this.#findRewriteTargets(urlPath) : this.#referenceMatcher.matchExternalPath(urlPath);
    if (isOwnHost || urlPath) this.#usage.markPossiblyUsed(targets, `It may be the target of ${formatPath(referrer)}`);
    const encodedFiles = decodeBase64Parts(url)
      .flatMap(findPathReferences)
      .filter((reference) => !reference.includes('*'))
      .flatMap((reference) => [...this.#referenceMatcher.matchReference(reference, referrer)]);
    this.#usage.markPossiblyUsed(encodedFiles, `Its path is encoded in ${formatPath(url.href)}`);
    const originals = isOwnHost ? this.#findUrlOriginals(urlPath) : this.#originals.findCdnOriginals(urlPath);
    this.#usage.markPossiblyUsed(originals, `It may be the original of ${formatPath(url.href)}`);
  }

  /** Marks the files whose names can be concatenated from the words and extensions that were found so far. */
  addAssembledNames(): void {
    for (const [file, referrer] of this.#nameFragments.findMatchingFiles(this.#index)) {
      this.#usage.markPossiblyUsed([file], `Its name may be built by ${formatPath(referrer)}`);
    }
  }

  /** An ancestor with an index page may be the root of another site, against which absolute paths then resolve. */
  #findDocumentRoots(baseDirectory: string): string[] {
    const roots = [''];
    for (let directory = baseDirectory; directory !== ''; directory = getDirname(directory)) {
      if (this.#urlMatcher.match(directory).files.some((file) => !this.#usage.isUsed(file))) roots.push(directory);
    }
    return roots;
  }

  /** A library that loads scripts by computed names keeps them in subdirectories of its own `directory`. */
  #markLoaderModules(directory: string, referrer: string): void {
    if (directory === '' || this.#loaderDirectories.has(directory)) return;
    this.#loaderDirectories.add(directory);
    const isModule = (file: string) => getDirname(file) !== directory && /\.(?:js|css)$/.test(file);
    const modules = [...this.#index.listFilesBelow(directory)].filter(isModule);
    this.#usage.markPossiblyUsed(modules, `Its name may be built by ${formatPath(referrer)}`);
  }

  /** Code may contain a derived URL that the crawl did not request, as in a gallery's data. */
  #markReferencedOriginals(reference: string, referrer: string): void {
    if (reference.includes('*') || !(isImagePath(reference) || reference.includes('.pagespeed.'))) return;
    if (this.#resolvedReferences.has(reference)) return;
    this.#resolvedReferences.add(reference);
    // The base of the reference is unknown, so its path may have any prefix, as on a CDN.
    const urlPath = pathFromUrl(reference).replace(/^(?:\/\/[^/]*)?[./]*\//, '');
    const reason = `It may be the original of a file named in ${formatPath(referrer)}`;
    this.#usage.markPossiblyUsed(this.#originals.findCdnOriginals(urlPath), reason);
  }

  #findUrlOriginals(urlPath: string): string[] {
    if (this.#hasOwnFile(urlPath)) return [];
    return this.#originals.findUrlOriginals(urlPath, this.#responses.urlPaths.has(urlPath));
  }

  /** For a URL that works without a file: `v3/app.4f2a.css` may be rewritten to `app.css`, and `post` to `post.md`. */
  #findRewriteTargets(urlPath: string): string[] {
    if (!this.#responses.urlPaths.has(urlPath) || this.#hasOwnFile(urlPath)) return [];
    const normalizedPath = normalizeForComparison(urlPath);
    const basename = getBasename(normalizedPath);
    return [
      ...[basename, basename.replace(VERSION_SUFFIX, '')].flatMap((name) => this.#referenceMatcher.matchBasename(name)),
      ...this.#index.byPathStem.get(stripAllExtensions(normalizedPath)),
      ...this.#index.byDirectory.get(normalizedPath).filter(isPage),
    ];
  }

  #hasOwnFile(urlPath: string): boolean {
    const { files, isPartial } = this.#urlMatcher.match(urlPath);
    return files.length > 0 && !isPartial;
  }

  #detectUnlistedFile(reference: string, referrer: string): void {
    if (this.#unlistedFileReason || this.#incompleteDirectories.size === 0 || reference.startsWith('//')) return;
    const path = normalizeForComparison(reference);
    if (!getExtension(path) || !mayContainLinks({ pathname: path })) return;
    if (this.#index.byName.get(getLastTwoSegments(path)).length > 0) return;
    const [directory] = getDirname(path)
      .split('/')
      .flatMap((name) => this.#incompleteDirectories.get(name) ?? []);
    if (directory === undefined) return;
    this.#unlistedFileReason =
      `${formatPath(referrer)} refers to a file in ${formatPath(directory)}/, which could not be listed completely, ` +
      'and that file may refer to others. --ignore-dirs can exclude the directory.';
  }
}
