import type { FileSource } from '../../file-sources/file-source.js';
import type { Mount } from '../../file-sources/mounts.js';
import type { ListedDirectory } from '../../storage/files.js';
import type { AccessLogEvidence } from '../access-log/hit-counter.js';
import type { Installations } from '../applications/installations.js';
import type { CrawlResponses } from '../crawl-responses.js';
import type { CrawledSite } from '../crawled-site.js';
import type { SiteDatabase } from '../database/site-database.js';
import type { FileIndex } from '../file-index.js';
import type { FileUsage } from '../file-usage.js';
import type { KeepListMatcher } from '../keep-list.js';
import type { ReferenceTracer } from '../reference-tracer.js';
import type { UrlMatcher } from '../url-matcher.js';

/** One kind of evidence that files are in use. To add one, implement this and list it in `EVIDENCE_SOURCES`. */
export interface EvidenceSource {
  /**
   * True for a source that reads files or sends requests. It is skipped once `usage` has an uncertainty reason, because
   * reading is slow over a network and no file can be a certain orphan any more.
   */
  readonly skipIfUncertain?: boolean;
  /**
   * Records the evidence, in any of these ways:
   *
   * - `usage.markUsed` for proof of use, such as a logged request that `urlMatcher` maps to a file;
   * - `usage.markPossiblyUsed` for a hint, or `references.addPathReferences` for paths found in text, such as a dump;
   * - `usage.addUncertaintyReason` if evidence is missing, so that any file may be in use.
   *
   * A mark is never removed, so no source can prove that a file is unused.
   */
  collect(context: EvidenceContext): void | Promise<void>;
}

/** The inputs and the shared state of one orphan search. */
export interface EvidenceContext {
  readonly site: CrawledSite;
  readonly source: FileSource;
  readonly mounts: readonly Mount[];
  readonly directories: readonly ListedDirectory[];
  /** Undefined without `--access-log`. */
  readonly accessLog: AccessLogEvidence | undefined;
  readonly isKept: KeepListMatcher;
  readonly signal: AbortSignal;
  readonly index: FileIndex;
  readonly urlMatcher: UrlMatcher;
  readonly installations: Installations;
  readonly database: SiteDatabase;
  readonly usage: FileUsage;
  readonly responses: CrawlResponses;
  readonly references: ReferenceTracer;
}
