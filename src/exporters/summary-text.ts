import { CHANGE_KINDS, type Change } from '../model/change.js';
import { type Finding, type IssueKindSummary, SEVERITIES, SEVERITY_LABELS } from '../model/issue.js';
import { formatVerdictCounts } from '../model/result.js';
import {
  type ChangeSummary,
  type CrawlSummary,
  type FilesSummary,
  GAP_DESCRIPTIONS,
  type OrphansSummary,
  type SiteSummary,
  type Summary,
  sumSiteTotals,
} from '../model/summary.js';
import { formatBytes, formatCount, formatDuration, formatNumber } from '../util/format.js';
import { formatApplicationLines } from './application-lines.js';

const MAX_REASONS = 6;
const MAX_SITES = 5;
const MAX_FINDINGS = 5;
const DEFAULT_MAX_CHANGES = 5;

const MAX_DIRECTORIES = 10;
const MAX_LISTING_ERRORS = 5;

/** Formats `summary` as lines of plain text, listing up to `maxChanges` URLs for each kind of change. */
export function formatSummaryLines(summary: Summary, maxChanges = DEFAULT_MAX_CHANGES): string[] {
  const { command, rows, elapsedMs, verdicts, reasons, changes, crawl } = summary;
  if (command === 'files') return formatFileLines(summary);
  const rowCountText = command === 'check' ? formatCount(rows, 'row') : formatCount(rows, 'URL');
  const topReasons = reasons.slice(0, MAX_REASONS);
  const width = Math.max(0, ...topReasons.map(({ count }) => formatNumber(count).length));
  return [
    ...(changes ? formatChangeLines(changes, maxChanges) : []),
    `${rowCountText}${summary.links ? ` with ${formatCount(summary.links, 'URL')}` : ''} in ${formatDuration(elapsedMs)}: ${formatVerdictCounts(verdicts)}.`,
    ...topReasons.map(
      ({ count, verdict, reason }) => `  ${formatNumber(count).padStart(width)}  ${verdict}: ${reason}`,
    ),
    ...(summary.redirectChecks
      ? [`Redirects: ${formatVerdictCounts(summary.redirectChecks) || 'none expected'}.`]
      : []),
    ...(crawl ? formatCrawlLines(crawl, command === 'scan') : []),
    ...formatFileLines(summary),
  ];
}

function formatCrawlLines({ sites, brokenLinks, issueKinds, topFindings }: CrawlSummary, isScan: boolean): string[] {
  const layers = sites.reduce((max, site) => Math.max(max, site.layers), 0);
  const incompleteSites = sites.filter(({ gaps }) => gaps.length > 0);
  const omittedCount = incompleteSites.length - MAX_SITES;
  const pageCount = sumSiteTotals(sites, 'pages');
  const pagesText = isScan
    ? formatCount(pageCount, 'file')
    : `${formatCount(pageCount, 'page')} in ${formatCount(layers, 'layer')}`;
  return [
    `${pagesText} ${pageCount === 1 ? 'holds' : 'hold'} ${formatCount(sumSiteTotals(sites, 'links'), 'link')}; ` +
      `${formatNumber(brokenLinks)} to look at in broken-links.csv.`,
    ...(topFindings.length > 0 && !isScan
      ? ['Fix first:', ...topFindings.slice(0, MAX_FINDINGS).map(formatFinding)]
      : []),
    ...formatIssueLines(issueKinds),
    ...incompleteSites.slice(0, MAX_SITES).flatMap((site) => formatGapLines(site, isScan)),
    ...(omittedCount > 0 ? [`summary.json has ${formatCount(omittedCount, 'more incomplete site')}.`] : []),
  ];
}

function formatFinding({ kind, url, detail, pageCount, isHidden }: Finding): string {
  if (kind === 'broken_link') {
    return `  ${isHidden ? 'Hidden link' : 'Link'} on ${formatCount(pageCount, 'page')}: ${url}  ${detail}`;
  }
  return `  ${kind} on ${pageCount > 1 ? formatCount(pageCount, 'page') : url}: ${detail}`;
}

/** Formats one line for each severity, as in "Errors: 2 missing_anchor on 120 URLs". */
function formatIssueLines(issueKinds: IssueKindSummary[]): string[] {
  return SEVERITIES.flatMap((severity) => {
    const totals = issueKinds.filter((kind) => kind.severity === severity).map(formatIssueTotal);
    return totals.length > 0 ? `${SEVERITY_LABELS[severity]}: ${totals.join(', ')}.` : [];
  });
}

function formatIssueTotal({ issue, faultCount, urlCount }: IssueKindSummary): string {
  const total = `${formatNumber(faultCount)} ${issue}`;
  if (urlCount === null || urlCount === faultCount) return total;
  return `${faultCount === 1 ? issue : total} on ${formatCount(urlCount, 'URL')}`;
}

function formatGapLines({ site, gaps }: SiteSummary, isScan: boolean): string[] {
  return [
    `The ${isScan ? 'scan' : 'crawl'} of ${site} is incomplete:`,
    ...gaps.flatMap(({ kind, count, examples }) => [
      `  ${GAP_DESCRIPTIONS[kind] ?? kind} (${formatNumber(count)}), such as`,
      ...examples.slice(0, 1).map(({ url, detail }) => `    ${url}  ${detail}`),
    ]),
  ];
}

/**
 * Formats the change counts, and up to `maxChanges` URLs each that broke, degraded, healed, changed, or were added or removed
 * while broken.
 */
export function formatChangeLines(changes: ChangeSummary, maxChanges: number): string[] {
  const { since, broke, degraded, healed, changed, unseen, examples } = changes;
  const getExamples = (kind: Change['change']) => examples.filter(({ change }) => change === kind);
  const exampleGroups = [
    getExamples('broke'),
    getExamples('degraded'),
    getExamples('healed'),
    getExamples('changed'),
    getExamples('new').filter(({ after }) => after === 'broken'),
    getExamples('gone').filter(({ before }) => before === 'broken'),
  ];
  const omittedCount = [broke, degraded, healed, changed].reduce(
    (sum, count) => sum + Math.max(0, count - maxChanges),
    0,
  );
  const labelWidth = (degraded > 0 ? 'degraded' : changed > 0 ? 'changed' : 'healed').length;
  return [
    `Since run ${since}: ${formatChangeCounts(changes) || 'no changes'}.`,
    ...exampleGroups.flatMap((group) =>
      group.slice(0, maxChanges).map((change) => formatChangeLine(change, labelWidth)),
    ),
    ...(omittedCount > 0 ? [`  and ${formatNumber(omittedCount)} more in changes.csv`] : []),
    ...(unseen > 0 ? [`  ${formatCount(unseen, 'known URL')} not reached, because the crawl is incomplete.`] : []),
  ];
}

/** Formats the non-zero counts, as in "2 broke, 1 new". Returns an empty string if nothing changed. */
export function formatChangeCounts(changes: ChangeSummary): string {
  const { broke, newlyBroken, newOrphans = 0 } = changes;
  return [
    ...CHANGE_KINDS.flatMap((kind) => (changes[kind] > 0 ? `${formatNumber(changes[kind])} ${kind}` : [])),
    ...(newlyBroken > broke ? [`${formatNumber(newlyBroken)} newly broken`] : []),
    ...(newOrphans > 0 ? [formatCount(newOrphans, 'new orphan')] : []),
  ].join(', ');
}

function formatChangeLine({ change, url, reason, status }: Change, labelWidth: number): string {
  const cause = change === 'gone' ? 'was broken' : reason === 'http_error' ? status : reason;
  return `  ${change.padEnd(labelWidth)}  ${url}${cause ? `  (${cause})` : ''}`;
}

/** Formats the file listing and the orphans of a summary. */
export function formatFileLines({ files, orphans }: Summary): string[] {
  if (!orphans?.compared) return files ? formatListingLines(files) : [];
  if (files)
    return [
      ...formatListingLines(files),
      ...formatAccessLogLines(orphans),
      ...(orphans.applications ?? []).flatMap(formatApplicationLines),
      ...formatOrphanLines(orphans),
    ];
  return [`The sitemap lists ${formatCount(orphans.unsure.count, 'unlinked page')}.`, ...orphans.doubts];
}

function formatListingLines(files: FilesSummary): string[] {
  const { folders, pendingFolders, incompleteFolders, faults } = files;
  const pending = pendingFolders > 0 ? `, ${formatNumber(pendingFolders)} of them still to list` : '';
  return [
    `${formatCount(files.count, 'file')} (${formatBytes(files.bytes)}) in ${formatCount(folders, 'directory', 'directories')}${pending}.`,
    ...(faults.length > 0
      ? [`The listing is incomplete in ${formatCount(incompleteFolders, 'directory', 'directories')}:`]
      : []),
    ...faults.slice(0, MAX_LISTING_ERRORS).map(({ folder, detail }) => `  ${folder}  ${detail}`),
  ];
}

function formatAccessLogLines({ accessLog }: OrphansSummary): string[] {
  if (!accessLog) return [];
  const { firstRequest, lastRequest, requests, unreadableLines, requestedFiles } = accessLog;
  const period = firstRequest ? `${firstRequest.slice(0, 10)} to ${lastRequest?.slice(0, 10)}` : 'an unknown period';
  return [
    `The access logs cover ${period}: ${formatCount(requests, 'request')}, with hits on ${formatCount(requestedFiles, 'file')}.`,
    ...(unreadableLines > 0
      ? [`${formatCount(unreadableLines, 'log line is', 'log lines are')} in no known format.`]
      : []),
  ];
}

function formatOrphanLines({ orphan, unsure, doubts, folders }: OrphansSummary): string[] {
  const topDirectories = folders.slice(0, MAX_DIRECTORIES);
  const width = Math.max(0, ...topDirectories.map(({ count }) => formatNumber(count).length));
  const omittedCount = topDirectories.reduce((remaining, { count }) => remaining - count, orphan.count);
  return [
    orphan.count > 0
      ? `${formatCount(orphan.count, 'orphan')} could free ${formatBytes(orphan.bytes)}:`
      : 'No sure orphans.',
    ...topDirectories.map(
      (row) => `  ${formatNumber(row.count).padStart(width)}  ${formatBytes(row.bytes).padStart(8)}  ${row.folder}/`,
    ),
    ...(omittedCount > 0 ? [`  and ${formatNumber(omittedCount)} in other directories`] : []),
    ...(unsure.count > 0
      ? [
          `${formatCount(unsure.count, 'file is', 'files are')} unsure (${formatBytes(unsure.bytes)}); orphans.csv says why.`,
        ]
      : []),
    ...doubts,
  ];
}
