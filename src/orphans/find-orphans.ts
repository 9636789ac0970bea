import type { FileSource } from '../file-sources/file-source.js';
import { getFileUrl, type Mount } from '../file-sources/mounts.js';
import type { ListedDirectory, ListedFile, StoredOrphan } from '../storage/files.js';
import type { AccessLogEvidence } from './access-log/hit-counter.js';
import { summarizeApplications } from './applications/application-summary.js';
import { Installations } from './applications/installations.js';
import { CrawlResponses } from './crawl-responses.js';
import type { CrawledSite, OrphanSearchResult } from './crawled-site.js';
import { SiteDatabase } from './database/site-database.js';
import type { EvidenceContext } from './evidence/evidence-source.js';
import { EVIDENCE_SOURCES } from './evidence/sources.js';
import { FileIndex } from './file-index.js';
import { FileUsage } from './file-usage.js';
import type { KeepListMatcher } from './keep-list.js';
import { OriginalFinder } from './original-finder.js';
import { listPathAliases } from './path-aliases.js';
import { ReferenceTracer } from './reference-tracer.js';
import { UrlMatcher } from './url-matcher.js';

/** An open file source and its finished listing. */
export interface SourceListing {
  source: FileSource;
  mounts: readonly Mount[];
  files: readonly ListedFile[];
  directories: readonly ListedDirectory[];
  /** The files of `--db-dump`. */
  dumpPaths?: readonly string[];
  accessLog?: AccessLogEvidence | undefined;
}

/**
 * Runs `EVIDENCE_SOURCES` over a finished crawl and a finished listing.
 *
 * @returns A row for each file that is not known to be in use, with the certain orphans first.
 * @throws RunError if the connection to the source is lost.
 */
export async function findUnusedFiles(
  site: CrawledSite,
  listing: SourceListing,
  isKept: KeepListMatcher,
  signal: AbortSignal,
): Promise<OrphanSearchResult> {
  const context = createEvidenceContext(site, listing, isKept, signal);
  const { usage } = context;
  for (const evidenceSource of EVIDENCE_SOURCES) {
    if (evidenceSource.skipIfUncertain && usage.uncertaintyReasons.length > 0) continue;
    await evidenceSource.collect(context);
  }

  const orphans = iterateOrphans(context);
  return { orphans, doubts: [...usage.uncertaintyReasons], applications: summarizeApplications(context) };
}

/** The rows are created as they are stored, since a site may have hundreds of thousands. */
function* iterateOrphans({ site, mounts, index, usage }: EvidenceContext): Generator<StoredOrphan> {
  for (const certainty of ['orphan', 'unsure'] as const) {
    for (const { path, size, modifiedMs, isIgnored } of index.files.values()) {
      if (isIgnored || usage.isUsed(path)) continue;
      const reason = usage.getReason(path) ?? usage.uncertaintyReasons[0];
      if (certainty !== (reason ? 'unsure' : 'orphan')) continue;
      const why = appendNotes(reason ?? 'Nothing in use refers to it.', usage.getNotes(path));
      yield { path, url: getFileUrl(site.origin, mounts, path), size, modifiedMs, certainty, why };
    }
  }
}

/** A reason that ends in a URL or a path has no period, so the notes are parenthesized after it. */
function appendNotes(reason: string, notes: readonly string[]): string {
  if (notes.length === 0) return reason;
  return reason.endsWith('.') ? `${reason} ${notes.join(' ')}` : `${reason} (${notes.join(' ')})`;
}

function createEvidenceContext(
  site: CrawledSite,
  listing: SourceListing,
  isKept: KeepListMatcher,
  signal: AbortSignal,
): EvidenceContext {
  const { source, mounts, files, directories } = listing;
  const index = new FileIndex(files);
  const urlMatcher = new UrlMatcher(index, mounts);
  const originals = new OriginalFinder(index, mounts);
  const usage = new FileUsage(index, urlMatcher, originals, directories);
  const responses = new CrawlResponses();
  const installations = new Installations(() => listPathAliases(index, urlMatcher, mounts));
  const shared = { site, mounts, directories, index, urlMatcher, installations, usage, responses };
  return {
    ...shared,
    source,
    accessLog: listing.accessLog,
    database: new SiteDatabase(listing.dumpPaths ?? [], index, installations, usage),
    isKept,
    signal,
    references: new ReferenceTracer({ ...shared, originals }),
  };
}
