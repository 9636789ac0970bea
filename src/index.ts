/**
 * The public API. Each function that makes requests validates its options synchronously and returns a {@link Running} handle; the run starts
 * when the handle is iterated or its `finish()` is called. Options are the command-line flags in camel case. Files are
 * written, and a run can be resumed, only if `out` is set.
 *
 * @module
 */

import { type CheckedRow, type CheckInput, type CheckOptions, startCheck } from './commands/check.js';
import { type CompareOptions, type Comparison, compareCrawls } from './commands/compare.js';
import { type CrawlOptions, startCrawl } from './commands/crawl.js';
import { type FilesOptions, startFileListing } from './commands/files.js';
import { type OrphansOptions, startOrphanSearch } from './commands/orphans.js';
import { type QuarantineOptions, type QuarantineReport, quarantineOrphans } from './commands/quarantine/quarantine.js';
import { type RestoreOptions, restoreFiles } from './commands/quarantine/restore.js';
import { type ScanOptions, startScan } from './commands/scan.js';
import type { CrawledPage } from './crawler/crawled-page.js';
import type { Running } from './engine/run-handle.js';
import type { FileAction } from './orphans/quarantine/action-log.js';
import type { ScannedLink } from './scanner/scanned-links.js';
import type { FileRow, OrphanRow } from './storage/files.js';

export type { CrawledLink, CrawledPage } from './crawler/crawled-page.js';
export type { Outcome } from './engine/execute-run.js';
export type { Running } from './engine/run-handle.js';
export type { Change } from './model/change.js';
export type { Reason, Redirect, Result, Verdict } from './model/result.js';
export type { Progress } from './model/run.js';
export type { ChangeSummary, Summary } from './model/summary.js';
export { robotsAllows } from './parsers/robots-txt/robots-txt.js';
export type { FileRow, OrphanRow } from './storage/files.js';
export { RunError, UsageError } from './util/errors.js';
export type {
  CheckedRow,
  CheckInput,
  CheckOptions,
  CompareOptions,
  Comparison,
  CrawlOptions,
  FileAction,
  FilesOptions,
  OrphansOptions,
  QuarantineOptions,
  QuarantineReport,
  RestoreOptions,
  ScannedLink,
  ScanOptions,
};

/**
 * Checks every URL of a list. Equal URLs are requested once.
 *
 * @param input - The path of a list, `-` for standard input, a CSV stream, or an iterable of URLs or `{ id, url }`.
 * @param options - The options of `linkledger check`, with `signal`, `onProgress` and `onNotice`.
 * @returns A run that yields one result for each row, in order of completion.
 * @throws {UsageError} If an option is unknown or invalid.
 * @example
 * for await (const row of check(['https://example.com/'])) console.log(row.url, row.verdict);
 */
export function check(input: CheckInput, options?: CheckOptions): Running<CheckedRow> {
  return startCheck(input, options);
}

/**
 * Crawls sites and checks every link. Obeys robots.txt unless `obeyRobots` is false.
 *
 * @param sites - Start URLs, paths of lists of start URLs, or the directory of a built site.
 * @param options - The options of `linkledger crawl`, with `signal`, `onProgress` and `onNotice`.
 * @returns A run that yields each URL once it is checked, and rejects with RunError if no start page can be crawled.
 * @throws {UsageError} If an option is unknown or invalid.
 * @example
 * for await (const page of crawl('https://example.com/', { depth: 2 })) console.log(page.url, page.title);
 */
export function crawl(sites: string | readonly string[], options?: CrawlOptions): Running<CrawledPage> {
  return startCrawl(sites, options);
}

/**
 * Checks the links in Markdown, MDX, HTML, plain text, PDF and Office files.
 *
 * @param inputs - Files, directories or globs.
 * @param options - The options of `linkledger scan`, with `signal`, `onProgress` and `onNotice`.
 * @returns A run that yields every link, by file and position, after all are checked.
 * @throws {UsageError} If an option is unknown or invalid.
 * @example
 * for await (const link of scan('docs')) console.log(link.page, link.line, link.url, link.verdict);
 */
export function scan(inputs: string | readonly string[], options?: ScanOptions): Running<ScannedLink> {
  return startScan(inputs, options);
}

/**
 * Lists the files of a server or a local directory, recursively.
 *
 * @param source - An `ftp://`, `ftps://` or `sftp://` URL, or a local path.
 * @param options - The options of `linkledger files`, with `signal`, `onProgress`, `onNotice` and `askPassword`.
 * @returns A run that yields the files in path order after the listing is complete.
 * @throws {UsageError} If an option is unknown or invalid.
 */
export function listFiles(source: string, options?: FilesOptions): Running<FileRow> {
  return startFileListing(source, options);
}

/**
 * Finds the files of `options.files` that no page of a site uses. Without `files`, finds the sitemap's pages that no
 * link reaches.
 *
 * @param site - The start URL.
 * @param options - The options of `linkledger orphans`, with `signal`, `onProgress`, `onNotice` and `askPassword`.
 * @returns A run that yields the orphans, certain ones first, and rejects with RunError if `site` cannot be crawled.
 * @throws {UsageError} If an option is unknown or invalid.
 */
export function findOrphans(site: string, options?: OrphansOptions): Running<OrphanRow> {
  return startOrphanSearch(site, options);
}

/**
 * Compares the last finished crawls in two output directories by path, and writes differences.csv. It makes no request.
 *
 * @param beforeDirectory - The output directory of the first crawl.
 * @param afterDirectory - The output directory of the second crawl, which receives the file unless `out` is set.
 * @param options - The options of `linkledger compare`, with `signal` and `onNotice`.
 * @returns The file's path and its totals. Rejects with UsageError for an invalid option, or a directory with no crawl.
 */
export function compare(
  beforeDirectory: string,
  afterDirectory: string,
  options?: CompareOptions,
): Promise<Comparison> {
  return compareCrawls(beforeDirectory, afterDirectory, options);
}

/**
 * Moves the sure orphans of the latest finished `findOrphans` run to `options.to`, probes the site, and restores the
 * files that it needs. It is a dry run unless `options.yes` is true.
 *
 * @param outputDirectory - The `out` option of that run.
 * @param options - The options of `linkledger quarantine`, with `signal`, `onNotice` and `askPassword`.
 * @returns What was done with each file. Rejects with UsageError or RunError.
 */
export function quarantine(outputDirectory: string, options: QuarantineOptions): Promise<QuarantineReport> {
  return quarantineOrphans(outputDirectory, options);
}

/**
 * Moves quarantined files back: all of them, or those that `options.paths` names.
 *
 * @param outputDirectory - The directory that was passed to `quarantine`.
 * @param options - The options of `linkledger restore`, with `paths`, `signal`, `onNotice` and `askPassword`.
 * @returns What was done with each file. Rejects with UsageError or RunError.
 */
export function restore(outputDirectory: string, options?: RestoreOptions): Promise<FileAction[]> {
  return restoreFiles(outputDirectory, options);
}
