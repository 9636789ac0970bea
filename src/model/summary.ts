import { formatCount } from '../util/format.js';
import type { Change, ChangeKind } from './change.js';
import type { Finding, IssueCounts, IssueKindSummary } from './issue.js';
import type { RedirectCheckCounts } from './redirect-check.js';
import type { Reason, Verdict } from './result.js';
import type { Command, Run } from './run.js';

/** The totals of one run. Its fields are library API; `toSummaryJson` maps them to the keys of summary.json. */
export interface Summary {
  run: number;
  command: Command;
  target: string;
  state: Run['state'];
  /** ISO 8601, in UTC. */
  startedAt: string;
  finishedAt: string | null;
  /** Active time, summed over every attempt. */
  elapsedMs: number;
  /** Absent from a first run. */
  changes?: ChangeSummary;
  /** The number of rows in results.csv. `verdicts` and `reasons` also count rows, unless there is `links`. */
  rows: number;
  /** If a row of a list has several URLs: the number of rows in links.csv, which `verdicts` and `reasons` then count. */
  links?: number;
  /** The number of distinct URLs. */
  addresses: number;
  verdicts: Record<Verdict, number>;
  /** Every reason that occurs, the most frequent first. */
  reasons: ReasonCount[];
  /** Present with `--expect-column`. */
  redirectChecks?: RedirectCheckCounts;
  crawl?: CrawlSummary;
  /** Present if the run lists a file source. */
  files?: FilesSummary;
  orphans?: OrphansSummary;
}

/** The number of rows with one verdict and reason. */
export interface ReasonCount {
  verdict: Verdict;
  reason: Reason;
  count: number;
}

/** How a run differs from the previous finished run, counted in distinct URLs. */
export interface ChangeSummary extends Record<ChangeKind, number> {
  /** The id of the previous run. */
  since: number;
  /** URLs that are broken and whose last conclusive verdict was not, including new URLs. */
  newlyBroken: number;
  /** URLs that an incomplete crawl did not reach, and that are therefore not reported as gone. */
  unseen: number;
  /** For `orphans`: the orphans that the previous run did not list. */
  newOrphans?: number;
  /** A few of each kind, in the order of changes.csv. Among new and gone URLs, broken ones are preferred. */
  examples: Change[];
}

export interface AuditSummary {
  /** The number of rows in broken-links.csv. */
  brokenLinks: number;
  /** The number of rows in issues.csv, by issue. */
  issues: IssueCounts;
  /** The kinds of issue that occur, the most severe first. */
  issueKinds: IssueKindSummary[];
  /** What to fix first: broken links that visitors see, then errors, then hidden broken links. */
  topFindings: Finding[];
}

export interface CrawlSummary extends AuditSummary {
  /** Whether the crawl of every site is complete. */
  complete: boolean;
  sites: SiteSummary[];
}

export interface SiteSummary extends SiteTotals {
  site: string;
  /** The run is finished and this site has no coverage gap. */
  complete: boolean;
  gaps: GapTotal[];
}

export interface SiteTotals {
  /** The number of URLs discovered on the site. */
  addresses: number;
  /** The number of internal HTML pages that were parsed. */
  pages: number;
  /** The number of distinct link targets of each page, other than itself, summed. */
  links: number;
  /** The maximum page depth plus one. */
  layers: number;
}

/** The coverage gaps of one kind: reasons that a crawl is incomplete. */
export interface GapTotal {
  kind: string;
  count: number;
  examples: { url: string; detail: string }[];
}

export type GapKind =
  | 'start'
  | 'unread'
  | 'truncated'
  | 'robots'
  | 'nofollow'
  | 'excluded'
  | 'depth'
  | 'max_urls'
  | 'trap'
  | 'sitemap'
  | 'unrendered';

/** Why a crawl is incomplete, by `GapKind`. */
export const GAP_DESCRIPTIONS: Record<string, string> = {
  start: 'the start page could not be crawled',
  unread: 'pages could not be read',
  truncated: 'pages were truncated',
  robots: 'robots.txt forbids pages',
  nofollow: 'pages are marked nofollow',
  excluded: 'pages are excluded',
  depth: 'pages are deeper than --depth',
  max_urls: '--max-urls was reached',
  trap: 'a crawler trap was cut off',
  sitemap: 'a sitemap could not be read',
  unrendered: 'pages could not be rendered',
};

export interface FileTotals {
  count: number;
  bytes: number;
}

export interface FilesSummary extends FileTotals {
  source: string;
  /** The number of directories. */
  folders: number;
  /** The number of directories that have not been listed yet. */
  pendingFolders: number;
  /** The number of directories whose listing may be incomplete. */
  incompleteFolders: number;
  /** The first of those directories, each with its error message. */
  faults: { folder: string; detail: string }[];
}

/** What the files of `--access-log` contain. The times are ISO 8601, or null if no line has one. */
export interface AccessLogSummary {
  firstRequest: string | null;
  lastRequest: string | null;
  requests: number;
  unreadableLines: number;
  /** The number of listed files that have a successful request. */
  requestedFiles: number;
}

/** An installed application, such as WordPress. */
export interface ApplicationSummary {
  name: string;
  /** Its directory, relative to the source. */
  root: string;
  /** The totals of its own files, which are not listed. `isInactive` is true for a theme or plugin that is not in use. */
  directories: (FileTotals & { path: string; isInactive: boolean })[];
  /** ISO 8601; null without `--db-dump`. */
  dumpCreatedAt: string | null;
}

export interface OrphansSummary {
  /** Present if the run has read access logs. */
  accessLog?: AccessLogSummary;
  /** False until the crawl and the listing have ended. */
  compared: boolean;
  orphan: FileTotals;
  unsure: FileTotals;
  /** The reasons that no orphan is certain. */
  doubts: string[];
  /** The totals of certain orphans by directory, the largest first. */
  folders: (FileTotals & { folder: string })[];
  /** Absent if no application was recognized. */
  applications?: ApplicationSummary[];
}

/** The content of summary.json, also sent to webhooks, API clients and the dashboard. */
export type SummaryJson = ReturnType<typeof toSummaryJson>;

/** Maps `summary` to its public JSON form. The keys and their order are a released format. */
export function toSummaryJson(summary: Summary) {
  const { ok, suspect, broken, unverified, invalid, skipped, pending } = summary.verdicts;
  return {
    run: summary.run,
    command: summary.command,
    target: summary.target,
    state: summary.state,
    started_at: summary.startedAt,
    finished_at: summary.finishedAt,
    elapsed_ms: summary.elapsedMs,
    ...(summary.changes && { changes: toChangesJson(summary.changes) }),
    rows: summary.rows,
    ...(summary.links !== undefined && { links: summary.links }),
    addresses: summary.addresses,
    verdicts: { ok, suspect, broken, unverified, invalid, skipped, pending },
    reasons: summary.reasons.map(({ verdict, reason, count }) => ({ verdict, reason, count })),
    ...(summary.redirectChecks && { redirect_checks: { ...summary.redirectChecks } }),
    ...(summary.files && { files: toFilesJson(summary.files) }),
    ...(summary.orphans && { orphans: toOrphansJson(summary.orphans) }),
    ...(summary.crawl && { crawl: toCrawlJson(summary.crawl) }),
  };
}

/** Copies the public keys of `change`, in their released order. */
export function toChangeJson({ url, change, before, after, reason, status }: Change) {
  return { url, change, before, after, reason, status };
}

/** Converts `changes` to the `changes` object of summary.json. */
export function toChangesJson(changes: ChangeSummary) {
  return {
    since: changes.since,
    broke: changes.broke,
    degraded: changes.degraded,
    healed: changes.healed,
    moved: changes.moved,
    changed: changes.changed,
    new: changes.new,
    gone: changes.gone,
    newly_broken: changes.newlyBroken,
    unseen: changes.unseen,
    examples: changes.examples.map(toChangeJson),
    ...(changes.newOrphans !== undefined && { new_orphans: changes.newOrphans }),
  };
}

function toCrawlJson(crawl: CrawlSummary) {
  const issues: Record<string, number> = { ...crawl.issues };
  return {
    complete: crawl.complete,
    broken_links: crawl.brokenLinks,
    issues,
    sites: crawl.sites.map(toSiteJson),
    issue_kinds: crawl.issueKinds.map(toIssueKindJson),
    top_findings: crawl.topFindings.map(toFindingJson),
  };
}

function toIssueKindJson({ issue, severity, faultCount, urlCount, why, fix }: IssueKindSummary) {
  return { issue, severity, faults: faultCount, urls: urlCount, why, fix };
}

function toFindingJson({ kind, url, detail, pageCount, isHidden }: Finding) {
  return { kind, url, detail, pages: pageCount, hidden: isHidden };
}

function toSiteJson(site: SiteSummary) {
  return {
    site: site.site,
    addresses: site.addresses,
    pages: site.pages,
    links: site.links,
    layers: site.layers,
    complete: site.complete,
    gaps: site.gaps.map(({ kind, count, examples }) => ({
      kind,
      count,
      examples: examples.map(({ url, detail }) => ({ url, detail })),
    })),
  };
}

function toFilesJson(files: FilesSummary) {
  return {
    source: files.source,
    ...toFileTotalsJson(files),
    folders: files.folders,
    pending_folders: files.pendingFolders,
    incomplete_folders: files.incompleteFolders,
    faults: files.faults.map(({ folder, detail }) => ({ folder, detail })),
  };
}

function toOrphansJson(orphans: OrphansSummary) {
  return {
    compared: orphans.compared,
    orphan: toFileTotalsJson(orphans.orphan),
    unsure: toFileTotalsJson(orphans.unsure),
    doubts: orphans.doubts,
    ...(orphans.accessLog && { access_log: toAccessLogJson(orphans.accessLog) }),
    folders: orphans.folders.map((totals) => ({ folder: totals.folder, ...toFileTotalsJson(totals) })),
    ...(orphans.applications && { applications: orphans.applications.map(toApplicationJson) }),
  };
}

function toAccessLogJson(accessLog: AccessLogSummary) {
  return {
    first_request: accessLog.firstRequest,
    last_request: accessLog.lastRequest,
    requests: accessLog.requests,
    unreadable_lines: accessLog.unreadableLines,
    requested_files: accessLog.requestedFiles,
  };
}

function toApplicationJson({ name, root, directories, dumpCreatedAt }: ApplicationSummary) {
  return {
    name,
    root,
    directories: directories.map((totals) => ({
      path: totals.path,
      ...toFileTotalsJson(totals),
      inactive: totals.isInactive,
    })),
    dump_created_at: dumpCreatedAt,
  };
}

function toFileTotalsJson({ count, bytes }: FileTotals) {
  return { count, bytes };
}

/** Sums `field` over `sites`. */
export function sumSiteTotals(sites: readonly SiteTotals[], field: keyof SiteTotals): number {
  return sites.reduce((sum, site) => sum + site[field], 0);
}

/** Returns true if the absence of problems in the run shows that there are none. */
export function isConclusiveRun(summary: SummaryJson | undefined): boolean {
  return summary?.state === 'finished' && summary.verdicts.ok > 0 && summary.crawl?.complete !== false;
}

/** Returns the headline of a run that has no problem verdict. Only a conclusive run gets an all-clear. */
export function describeAbsenceOfProblems(summary: SummaryJson | undefined): string {
  if (summary?.state !== 'finished') return 'No problems so far, but the run is not finished';
  if (summary.verdicts.ok === 0) return 'No URL was checked';
  if (!isConclusiveRun(summary)) return 'No problems among the URLs checked, but some were not reached';
  return summary.crawl?.issue_kinds.length ? 'No broken links or errors were found' : 'No problems were found';
}

/** Returns why an orphan search may have missed or misjudged files, or an empty string. */
export function describeOrphanDoubts({ orphans, files }: SummaryJson): string {
  const doubts = [...(orphans?.doubts ?? [])];
  if (files?.incomplete_folders) {
    doubts.push(`${formatCount(files.incomplete_folders, 'directory', 'directories')} could not be listed in full.`);
  }
  if (files?.count === 0) doubts.push('The source has no files to compare.');
  return doubts.join(' ');
}
