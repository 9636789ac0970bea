import { CHANGE_KINDS } from '../../model/change.js';
import { SEVERITIES, SEVERITY_LABELS } from '../../model/issue.js';
import { countRedirectMismatches } from '../../model/redirect-check.js';
import { describeAbsenceOfProblems, GAP_DESCRIPTIONS, isConclusiveRun, type SummaryJson } from '../../model/summary.js';
import { countProblems, PROBLEM_VERDICTS, type ResultRow } from '../../model/views.js';
import { formatCount, formatNumber } from '../../util/format.js';
import { CountCard } from '../components/count-card.js';
import { Icon } from '../components/icon.js';
import { Badge, EmptyState, Notice, UrlText } from '../components/primitives.js';
import { TopFindings } from '../components/top-findings.js';
import { type RunViewModel, sumVerdictCounts } from '../data/data-source.js';
import { useQuery } from '../hooks/use-query.js';
import { formatCause, formatLabel, formatReason, VERDICT_DESCRIPTIONS } from '../labels.js';
import { getRowHref, getViewHref } from '../routing.js';

const MAX_TOP_PROBLEMS = 10;
const MAX_LISTED_GAPS = 4;
/** Their counts are displayed only if they are not 0. */
const OPTIONAL_VERDICTS = ['invalid', 'skipped', 'pending'];
/** `GAP_DESCRIPTIONS` names the command line's flags for these. */
const LIMIT_DESCRIPTIONS: Record<string, string> = {
  depth: 'pages are deeper than the depth limit',
  max_urls: 'the URL limit was reached',
};
const INPUT_ORDER = { sort: 'position', order: 'asc' } as const;
const MOST_LINKED_FIRST = { sort: 'in_links', order: 'desc' } as const;

/** The verdict counts, the problems to fix first, and counts by change, reason and issue. */
export function OverviewView({ run }: { run: RunViewModel }) {
  const { verdicts, summary } = run;
  const { omissions = [] } = run.dataSource;
  return (
    <div class="scroll-area overview">
      {summary && <CoverageGapNotice summary={summary} />}
      <div class="stats">
        {(['broken', 'invalid', 'suspect', 'unverified', 'ok', 'skipped', 'pending'] as const)
          .filter((verdict) => verdicts[verdict] > 0 || !OPTIONAL_VERDICTS.includes(verdict))
          .map((verdict) => (
            <a key={verdict} class="card stat" href={getViewHref('results', { verdict })}>
              <Badge value={verdict} />
              <b class={verdicts[verdict] === 0 ? 'muted' : ''}>{formatNumber(verdicts[verdict])}</b>
              <span class="muted">{VERDICT_DESCRIPTIONS[verdict]}</span>
            </a>
          ))}
      </div>
      <div class="columns">
        <section class="card list-card">
          <FirstFixes run={run} />
        </section>
        {summary && <SummaryCounts summary={summary} />}
      </div>
      {omissions.length > 0 && (
        <p class="muted">
          These totals are those of the whole run, but this report{' '}
          <a href={getViewHref('downloads')}>leaves out some rows</a>.
        </p>
      )}
    </div>
  );
}

/** An audited crawl has ranked findings. A list, or a crawl in progress, has only its results. */
function FirstFixes({ run }: { run: RunViewModel }) {
  const findings = run.summary?.crawl?.top_findings ?? [];
  if (findings.length > 0) {
    const problemCount = countProblems(run.verdicts);
    return (
      <>
        <TopFindings findings={findings} />
        {problemCount > 0 && (
          <a class="see-all" href={getViewHref('results', { verdict: PROBLEM_VERDICTS.join(), ...MOST_LINKED_FIRST })}>
            See every URL with a problem ({formatNumber(problemCount)})
          </a>
        )}
      </>
    );
  }
  return sumVerdictCounts(run.verdicts) > 0 ? <TopProblems run={run} /> : <EmptyState title="No results yet" />;
}

function TopProblems({ run: { dataSource, verdicts, command, revision, summary } }: { run: RunViewModel }) {
  const worstVerdict = PROBLEM_VERDICTS.find((verdict) => verdicts[verdict] > 0);
  const sorting = command === 'check' ? INPUT_ORDER : MOST_LINKED_FIRST;
  const filter = { verdict: worstVerdict ? [worstVerdict] : PROBLEM_VERDICTS, search: '' };
  const { value: page, error } = useQuery(
    () => dataSource.getResults({ ...sorting, ...filter, offset: 0, limit: MAX_TOP_PROBLEMS }),
    String(worstVerdict),
    revision,
  );
  const mismatchCount = countRedirectMismatches(summary?.redirect_checks);
  if (!worstVerdict && mismatchCount > 0) {
    const title = `${formatCount(mismatchCount, 'redirect is', 'redirects are')} not as expected`;
    return <EmptyState title={title}>The counts of expected redirects lead to their rows.</EmptyState>;
  }
  if (!worstVerdict) {
    const isConclusive = isConclusiveRun(summary);
    return (
      <div class="no-problems" data-tone={isConclusive ? 'ok' : 'pending'}>
        <Icon name={isConclusive ? 'check' : 'warning'} />
        <EmptyState title={describeAbsenceOfProblems(summary)}>
          {formatCount(verdicts.ok, 'URL works', 'URLs work')}
          {verdicts.skipped > 0 && `, and ${formatCount(verdicts.skipped, 'was', 'were')} skipped`}.
        </EmptyState>
      </div>
    );
  }
  return (
    <>
      <header>
        <h2>{worstVerdict === 'unverified' ? 'Check by hand' : 'Fix first'}</h2>
        <span class="muted">{command === 'check' ? 'In the order of the list' : 'Linked from the most pages'}</span>
      </header>
      {error && <Notice tone="broken">{error}</Notice>}
      <ol class="top-problems">
        {page?.rows.map((row) => (
          <ProblemItem key={row.id} row={row} siblings={page.rows} />
        ))}
      </ol>
      <a class="see-all" href={getViewHref('results', { verdict: worstVerdict, ...sorting })}>
        See all {formatNumber(verdicts[worstVerdict])} {worstVerdict}
      </a>
    </>
  );
}

function ProblemItem({ row, siblings }: { row: ResultRow; siblings: ResultRow[] }) {
  return (
    <li>
      <a href={getRowHref(row)}>
        <UrlText url={row.url} siblings={siblings} />
        <span class="link-count">
          {row.in_links === undefined
            ? `row ${formatNumber(row.row_number ?? row.id)}`
            : formatCount(row.in_links, 'page')}
        </span>
        <span class="cause" data-tone={row.verdict}>
          <b>{formatCause(row)}</b> {row.suggestion ? `Try ${row.suggestion}` : row.detail}
        </span>
      </a>
    </li>
  );
}

function SummaryCounts({
  summary: { reasons, crawl, changes, redirect_checks: redirectChecks },
}: {
  summary: SummaryJson;
}) {
  const changeItems = CHANGE_KINDS.map((kind) => ({
    label: formatLabel(kind),
    count: changes?.[kind] ?? 0,
    tone: kind,
    href: getViewHref('changes', { kind }),
  }));
  const redirectItems = Object.entries(redirectChecks ?? {}).map(([outcome, count]) => ({
    label: formatLabel(outcome),
    count,
    tone: outcome === 'ok' ? 'ok' : outcome === 'unchecked' ? 'unverified' : 'broken',
    href: getViewHref('results', { search: outcome }),
  }));
  const reasonItems = reasons.map(({ verdict, reason, count }) => ({
    label: formatReason(reason),
    count,
    tone: verdict,
    href: getViewHref('results', { verdict, search: reason }),
  }));
  const getIssueItems = (severity: string) =>
    (crawl?.issue_kinds ?? [])
      .filter((kind) => kind.severity === severity)
      .map(({ issue, faults, urls }) => ({
        label: formatLabel(issue),
        count: faults,
        formattedCount: formatNumber(faults) + (urls && urls !== faults ? ` on ${formatCount(urls, 'URL')}` : ''),
        tone: severity,
        href: getViewHref('issues', { kind: issue }),
      }));
  return (
    <div class="count-cards">
      <CountCard title={`Since run ${changes?.since}`} items={changeItems} />
      <CountCard title="Expected redirects" items={redirectItems} />
      <CountCard title="Problems by cause" items={reasonItems.filter(({ tone }) => tone !== 'skipped')} />
      <CountCard title="Skipped, by cause" items={reasonItems.filter(({ tone }) => tone === 'skipped')} />
      {SEVERITIES.map((severity) => (
        <CountCard key={severity} title={SEVERITY_LABELS[severity]} items={getIssueItems(severity)} />
      ))}
    </div>
  );
}

function CoverageGapNotice({ summary }: { summary: SummaryJson }) {
  const gaps = summary.crawl?.sites.flatMap((site) => site.gaps) ?? [];
  if (gaps.length === 0) return null;
  return (
    <Notice>
      <strong>The {summary.command === 'scan' ? 'scan' : 'crawl'} is incomplete, so there may be more to find.</strong>
      {gaps.slice(0, MAX_LISTED_GAPS).map(({ kind, count, examples: [example] }) => (
        <p key={example?.url}>
          {formatLabel(LIMIT_DESCRIPTIONS[kind] ?? GAP_DESCRIPTIONS[kind] ?? kind)}. This affects{' '}
          {formatCount(count, 'URL')}
          {count > 1 ? ', such as' : ':'} {example?.url}
          {kind in LIMIT_DESCRIPTIONS ? '' : ` (${example?.detail.replace(/\.$/, '')})`}
        </p>
      ))}
      {gaps.length > MAX_LISTED_GAPS && <p>summary.json, under Downloads, has the other reasons.</p>}
    </Notice>
  );
}
