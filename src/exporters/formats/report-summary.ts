import { CHANGE_KINDS } from '../../model/change.js';
import { SEVERITIES, SEVERITY_LABELS } from '../../model/issue.js';
import { isProblemVerdict } from '../../model/problem.js';
import { countRedirectMismatches } from '../../model/redirect-check.js';
import type { ReportData } from '../../model/report-data.js';
import { formatVerdictCounts } from '../../model/result.js';
import { describeAbsenceOfProblems, GAP_DESCRIPTIONS, type SummaryJson } from '../../model/summary.js';
import { countProblems } from '../../model/views.js';
import { formatBytes, formatCount, formatNumber } from '../../util/format.js';
import { escapeXml } from '../../util/xml.js';

/** Plain text, which is escaped when the section is formatted. A section with no content is omitted. */
interface Section {
  heading: string;
  paragraphs: string[];
  items?: [subject: string, ...details: string[]][];
}

const MAX_ITEMS = 20;

/** Formats the part of report.html that is displayed without scripts and in print: the totals and what to fix first. */
export function formatStaticSummary(data: ReportData): string {
  const { summary } = data;
  const formatElement = (name: string, text: string) => `<${name}>${escapeXml(text)}</${name}>`;
  const formatParagraphs = (texts: string[]) => texts.map((text) => formatElement('p', text)).join('');

  function formatSection({ heading, paragraphs, items = [] }: Section): string {
    if (paragraphs.length + items.length === 0) return '';
    const listItems = items.map(
      ([subject, ...details]) => `<li>${formatElement('b', subject)}${formatParagraphs(details)}</li>`,
    );
    const list = items.length > 0 ? `<ol>${listItems.join('')}</ol>` : '';
    return `${formatElement('h2', heading)}${list}${formatParagraphs(paragraphs)}\n`;
  }

  const startTime = summary.started_at.slice(0, 16).replace('T', ' ');
  const sections = [
    describeTotals(summary),
    describeOrphans(data),
    ...(summary.command === 'files' ? [] : [describeProblems(data)]),
    describeIssues(summary),
  ];
  return [
    `<main class="static-summary">${formatElement('h1', summary.target)}`,
    formatElement('p', `linkledger ${summary.command}, run ${summary.run}, started ${startTime} UTC`),
    ...sections.map(formatSection),
    formatElement('footer', 'This is a summary. For the details, open this file in a browser with JavaScript.'),
    '</main>\n',
  ].join('');
}

function describeTotals(summary: SummaryJson): Section {
  const { command, state, verdicts, crawl, files, changes, redirect_checks: redirectChecks } = summary;
  const gapKinds = new Set(crawl?.sites.flatMap(({ gaps }) => gaps.map(({ kind }) => GAP_DESCRIPTIONS[kind] ?? kind)));
  const total = formatCount(summary.links ?? summary.rows, command === 'check' && !summary.links ? 'row' : 'URL');
  const changeCounts = Object.fromEntries(CHANGE_KINDS.map((kind) => [kind, changes?.[kind] ?? 0]));
  const paragraphs = [
    state !== 'finished' && 'The run is not finished, so there may be more to find.',
    command !== 'files' && `${total}: ${formatVerdictCounts(verdicts) || 'none checked'}.`,
    gapKinds.size > 0 && `The run is incomplete, so there may be more to find: ${[...gapKinds].join('; ')}.`,
    redirectChecks && `Expected redirects: ${formatVerdictCounts(redirectChecks).replaceAll('_', ' ') || 'none'}.`,
    changes && `Since run ${changes.since}: ${formatVerdictCounts(changeCounts) || 'no checked URL has changed'}.`,
    files && `${formatCount(files.count, 'file')} (${formatBytes(files.bytes)}) listed.`,
    files?.incomplete_folders &&
      `${formatCount(files.incomplete_folders, 'directory', 'directories')} could not be listed in full.`,
  ];
  return { heading: 'Summary', paragraphs: paragraphs.flatMap((paragraph) => paragraph || []) };
}

function describeOrphans({ summary: { orphans }, crawl }: ReportData): Section {
  if (!orphans?.compared) return { heading: 'Orphans', paragraphs: [] };
  const { orphan, unsure, doubts } = orphans;
  const largestFiles = crawl?.orphans.orphan?.rows.slice(0, MAX_ITEMS) ?? [];
  return {
    heading: 'Orphans, the largest first',
    items: largestFiles.map(({ path, size }) => (size === null ? [path] : [path, formatBytes(size)])),
    paragraphs: [
      `${formatCount(orphan.count, 'orphan')} (${formatBytes(orphan.bytes)}) in all.`,
      ...(unsure.count > 0 ? [`${formatCount(unsure.count, 'other file')} may be in use.`] : []),
      ...doubts,
    ],
  };
}

/** The ranked findings of an audited crawl come first, and then the problem rows that they do not cover. */
function describeProblems({ summary, rows, crawl }: ReportData): Section {
  const findings = summary.crawl?.top_findings ?? [];
  const problemRows = rows.filter(({ verdict }) => isProblemVerdict(verdict));

  function describeReferrer(url: string): string[] {
    const rowId = crawl && problemRows.find((row) => row.url === url)?.id;
    const pageUrl = crawl?.referrers.find((referrer) => referrer[0] === rowId)?.[2];
    return pageUrl ? [`Linked from ${pageUrl}`] : [];
  }

  const findingItems: Section['items'] = findings.map(({ kind, url, detail, pages }) => [
    url,
    `${kind.replaceAll('_', ' ')} on ${formatCount(pages, 'page')}: ${detail}`,
    ...(kind === 'broken_link' ? describeReferrer(url) : []),
  ]);
  const findingUrls = new Set(findings.map(({ url }) => url));
  const rowItems: Section['items'] = problemRows
    .filter(({ url }) => !findingUrls.has(url))
    .slice(0, MAX_ITEMS - findings.length)
    .map(({ id, row_number: rowNumber = id, url, verdict, detail, suggestion }) => [
      url || '(empty)',
      `${crawl ? verdict : `${verdict}, row ${formatNumber(rowNumber)}`}: ${detail}`,
      ...(suggestion ? [`Try ${suggestion}`] : []),
      ...describeReferrer(url),
    ]);
  const items = [...findingItems, ...rowItems];

  const problemCount = countProblems(summary.verdicts);
  const omittedCount = problemCount - rowItems.length - findings.filter(({ kind }) => kind === 'broken_link').length;
  const mismatchCount = countRedirectMismatches(summary.redirect_checks);
  const paragraphs = [
    ...(omittedCount > 0 ? [`${formatCount(omittedCount, 'more problem is', 'more problems are')} not listed.`] : []),
    ...(mismatchCount > 0 ? [`${formatCount(mismatchCount, 'redirect is', 'redirects are')} not as expected.`] : []),
  ];
  return items.length + paragraphs.length > 0
    ? { heading: 'Fix first', items, paragraphs }
    : { heading: 'Links', paragraphs: [`${describeAbsenceOfProblems(summary)}.`] };
}

function describeIssues({ crawl }: SummaryJson): Section {
  const paragraphs = SEVERITIES.flatMap((severity) => {
    const counts = (crawl?.issue_kinds ?? [])
      .filter((kind) => kind.severity === severity)
      .map(({ issue, faults }) => `${issue.replaceAll('_', ' ')} (${formatNumber(faults)})`);
    return counts.length > 0 ? `${SEVERITY_LABELS[severity]}: ${counts.join(', ')}.` : [];
  });
  return { heading: 'Issues', paragraphs };
}
