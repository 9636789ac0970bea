import { getDirname } from '../file-sources/file-path.js';

/** What the crawl learned about a file from the response that it was served in. */
export interface FileResponse {
  /** True if the response showed every reference that the file contains, so that it need not be read. */
  readonly hasAllReferences: boolean;
  readonly lastModifiedMs: number | undefined;
}

/** The crawl's successful responses, mapped to the listing. */
export class CrawlResponses {
  readonly #files = new Map<string, FileResponse>();
  readonly #urlPaths = new Map<string, boolean>();
  readonly #reachedDirectories = new Set(['']);

  /** The files whose content the crawl parsed, by path. */
  get files(): ReadonlyMap<string, FileResponse> {
    return this.#files;
  }

  /** The path of each working URL on the site, and whether a file matches it. */
  get urlPaths(): ReadonlyMap<string, boolean> {
    return this.#urlPaths;
  }

  addUrlPath(urlPath: string, hasFile: boolean): void {
    this.#urlPaths.set(urlPath, hasFile);
  }

  addFile(path: string, response: FileResponse): void {
    this.#files.set(path, response);
  }

  /** Records that the file at `path` may be newer than its response, and so may contain more references. */
  markStale(path: string): void {
    const response = this.#files.get(path);
    if (response) this.#files.set(path, { ...response, hasAllReferences: false });
  }

  deleteFile(path: string): void {
    this.#files.delete(path);
  }

  /** Records every ancestor directory of `paths` as reached by the crawl. */
  addReachedDirectories(paths: readonly string[]): void {
    const reached = this.#reachedDirectories;
    for (const path of paths) {
      for (let directory = getDirname(path); !reached.has(directory); directory = getDirname(directory)) {
        reached.add(directory);
      }
    }
  }

  hasReachedDirectory(directory: string): boolean {
    return this.#reachedDirectories.has(directory);
  }
}
