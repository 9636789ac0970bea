import { type Dirent, readdirSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { join, sep } from 'node:path';
import { lookup } from 'mime-types';
import type { Classification } from '../../model/result.js';
import { parsePage } from '../../parsers/link-extractors.js';
import { LEDGER_FILE } from '../../storage/ledger.js';
import { getErrorCode } from '../../util/errors.js';
import { toRelativePath } from '../../util/relative-path.js';

const PAGE_EXTENSIONS = ['.html', '.htm'];
const PAGE_NAME = /\.html?$/i;
const INDEX_FILES = PAGE_EXTENSIONS.map((extension) => `index${extension}`);
/** Directories that static hosts do not publish. */
const UNPUBLISHED_DIRECTORY = /^(?:node_modules$|\.(?!well-known$))/;
/** Pages parsed under this origin show which of their links name no host. */
const PLACEHOLDER_ORIGIN = 'http://directory.invalid';

/**
 * The build directory of a static site that will be published at `baseUrl`. It maps URLs to files as a Linux host
 * does, on any file system. File paths are relative, use `/`, and hold their bytes as Latin-1 characters.
 */
export class SiteDirectory {
  readonly baseUrl: URL;
  readonly #root: string;
  readonly #entriesByDirectory = new Map<string, Map<string, Dirent>>();
  #pathsWithoutBase: Set<string> | undefined;

  constructor(directory: string, baseUrl: URL) {
    this.#root = join(realpathSync(directory, 'latin1'), sep);
    this.baseUrl = baseUrl;
  }

  /** Returns the file for a URL's `pathname`: `about` is that file or else `about.html`, and `about/` its index file. */
  findFile(pathname: string): string | undefined {
    // An encoded slash or backslash is no separator to a host, and would let `..` past the URL parser.
    if (!pathname.startsWith(this.baseUrl.pathname) || /%2f|%5c/i.test(pathname)) return undefined;
    const path = decodePath(pathname.slice(this.baseUrl.pathname.length));
    const suffixes = pathname.endsWith('/') ? INDEX_FILES : ['', ...PAGE_EXTENSIONS];
    return suffixes.map((suffix) => path + suffix).find((candidate) => this.#isFile(candidate));
  }

  /** Returns the file that is published at `url`, relative to the working directory and decoded as UTF-8. */
  findSourcePath(url: string): string | undefined {
    const path = url.startsWith(this.baseUrl.href) ? this.findFile(new URL(url).pathname) : undefined;
    return path && toRelativePath(this.#toAbsolutePath(path).toString());
  }

  /** Returns the absolute path of a file, or undefined if a symbolic link leads out of the directory. */
  resolveFile(path: string): Buffer | undefined {
    if (this.#findEntries(path)?.some((entry) => entry.isSymbolicLink()) === false) return this.#toAbsolutePath(path);
    const realPath = realpathSync.native(this.#toAbsolutePath(path), 'latin1');
    return realPath.startsWith(this.#root) ? Buffer.from(realPath, 'latin1') : undefined;
  }

  countPages(): number {
    return [...this.#listFiles(PAGE_NAME)].length;
  }

  /** Yields the URLs of each HTML file, the canonical one first. */
  *listPageUrls(): Generator<string[]> {
    for (const path of this.#listFiles(PAGE_NAME)) {
      const url = this.baseUrl.href + encodePath(path);
      const directoryUrl = url.replace(/(?<=\/)index\.html?$/, '');
      const urls = new Set([directoryUrl, url, url.replace(/\.html?$/, '')]);
      yield [...urls].filter((candidate) => this.findFile(new URL(candidate).pathname) === path);
    }
  }

  /**
   * Classifies a URL outside the base path as broken if a page links to it without a host and the directory has that
   * path. Any other URL there, and the host's home page, may belong to another site on the same host.
   */
  classifyMissingBasePath({ origin, pathname }: URL): Classification | undefined {
    const expectedPath = this.baseUrl.pathname + pathname.slice(1);
    if (origin !== this.baseUrl.origin || pathname === '/') return undefined;
    if (!this.findFile(expectedPath) && !this.findFile(`${expectedPath}/`)) return undefined;
    this.#pathsWithoutBase ??= new Set(this.#findLinksWithoutHost());
    if (!this.#pathsWithoutBase.has(pathname)) return undefined;
    const detail = `The link omits the base path ${this.baseUrl.pathname}: the file is published at ${expectedPath}.`;
    return { verdict: 'broken', reason: 'http_error', detail };
  }

  /** Parses every page and style sheet again, since stored links are absolute. Few runs need this. */
  *#findLinksWithoutHost(): Generator<string> {
    for (const path of this.#listFiles(/\.(?:html?|css)$/i)) {
      const url = PLACEHOLDER_ORIGIN + this.baseUrl.pathname + encodePath(path);
      const source = { url, contentType: lookup(path) || '', robotsHeader: '', agent: '', pathReferences: false };
      for (const target of parsePage(this.readFile(path), source)?.page.targets ?? []) {
        if (target.startsWith(`${PLACEHOLDER_ORIGIN}/`)) yield new URL(target).pathname;
      }
    }
  }

  /** Returns no bytes for a file that is missing, unreadable or outside the directory. */
  readFile(path: string): Buffer {
    try {
      return readFileSync(this.resolveFile(path) ?? '');
    } catch {
      return Buffer.alloc(0);
    }
  }

  *#listFiles(namePattern: RegExp, directory = ''): Generator<string> {
    const entries = this.#readDirectory(directory);
    // The output directory of a run, with its report and saved pages, is no part of the site.
    if (directory !== '' && entries.has(LEDGER_FILE)) return;
    for (const [name, entry] of entries) {
      if (!entry.isDirectory()) {
        if (namePattern.test(name) && this.#isFile(directory + name)) yield directory + name;
      } else if (!UNPUBLISHED_DIRECTORY.test(name)) yield* this.#listFiles(namePattern, `${directory}${name}/`);
    }
  }

  /** Finds each segment of `path` in its directory's listing, because macOS and Windows would ignore letter case. */
  #findEntries(path: string): Dirent[] | undefined {
    let directory = '';
    const entries: Dirent[] = [];
    for (const name of path.split('/').filter(Boolean)) {
      const entry = this.#readDirectory(directory).get(name);
      if (!entry) return undefined;
      entries.push(entry);
      directory += `${name}/`;
    }
    return entries;
  }

  #isFile(path: string): boolean {
    const entry = this.#findEntries(path)?.at(-1);
    if (!entry?.isSymbolicLink()) return entry?.isFile() === true;
    try {
      return statSync(this.#toAbsolutePath(path)).isFile();
    } catch {
      return false;
    }
  }

  #readDirectory(directory: string): Map<string, Dirent> {
    let entries = this.#entriesByDirectory.get(directory);
    if (!entries) {
      entries = new Map(listDirectory(this.#toAbsolutePath(directory)).map((entry) => [entry.name, entry]));
      this.#entriesByDirectory.set(directory, entries);
    }
    return entries;
  }

  #toAbsolutePath(path: string): Buffer {
    return Buffer.from(this.#root + path, 'latin1');
  }
}

/** Returns no entries if `path` is not a directory. Other errors, such as EACCES, are thrown. */
function listDirectory(path: Buffer): Dirent[] {
  try {
    return readdirSync(path, { withFileTypes: true, encoding: 'latin1' });
  } catch (error) {
    if (/^(?:ENOTDIR|ENOENT|ELOOP)$/.test(getErrorCode(error))) return [];
    throw error;
  }
}

/** Percent-encodes the bytes of a file path that cannot appear literally in a URL. */
function encodePath(path: string): string {
  return path.replace(
    /[^!-~]|["#%<>?\\^`{|}]/g,
    (byte) => `%${Buffer.from(byte, 'latin1').toString('hex').toUpperCase()}`,
  );
}

function decodePath(pathname: string): string {
  return pathname.replace(/%([\da-f]{2})/gi, (_, hex: string) => Buffer.from(hex, 'hex').toString('latin1'));
}
