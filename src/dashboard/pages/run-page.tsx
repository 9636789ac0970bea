import type { ComponentChildren, ComponentType } from 'preact';
import { useEffect } from 'preact/hooks';
import { type SummaryJson, sumSiteTotals } from '../../model/summary.js';
import { formatBytes, formatCount, formatDuration, formatNumber } from '../../util/format.js';
import { Badge } from '../components/primitives.js';
import { RowPanel } from '../components/row-panel.js';
import { VerdictBar } from '../components/verdict-bar.js';
import { type RunViewModel, sumVerdictCounts } from '../data/data-source.js';
import { COMMAND_LABELS, formatDateTime, formatLabel, formatTarget } from '../labels.js';
import { getTabHref, useRoute } from '../routing.js';
import { ChangesView } from '../views/changes.js';
import { DownloadsView } from '../views/downloads.js';
import { GraphView } from '../views/graph.js';
import { IssuesView } from '../views/issues.js';
import { OrphansView } from '../views/orphans.js';
import { OverviewView } from '../views/overview.js';
import { ResultsView } from '../views/results.js';
import { SitemapView } from '../views/sitemap.js';

interface RunPageProps {
  run: RunViewModel;
  /** Defaults to the run's target. */
  title?: string | undefined;
  state: string;
  actions?: ComponentChildren;
  notices?: ComponentChildren;
}

interface Tab {
  name: string;
  View: ComponentType<{ run: RunViewModel }>;
  commands: RunViewModel['command'][];
}

/** The first tab that applies to a command is its default. */
const TABS: Tab[] = [
  { name: 'orphans', View: OrphansView, commands: ['orphans'] },
  { name: 'overview', View: OverviewView, commands: ['check', 'crawl', 'orphans', 'scan'] },
  { name: 'results', View: ResultsView, commands: ['check', 'crawl', 'orphans', 'scan'] },
  { name: 'graph', View: GraphView, commands: ['crawl', 'orphans', 'scan'] },
  { name: 'issues', View: IssuesView, commands: ['crawl', 'orphans', 'scan'] },
  { name: 'changes', View: ChangesView, commands: ['check', 'crawl', 'orphans', 'scan'] },
  { name: 'sitemap', View: SitemapView, commands: ['crawl'] },
  { name: 'downloads', View: DownloadsView, commands: ['check', 'crawl', 'files', 'orphans', 'scan'] },
];

const NO_BREAK_SPACE = '\u00a0';

/** The header, tabs, active view and row panel of `run`, in both the dashboard and report.html. */
export function RunPage({ run, title = formatTarget(run.target), state, actions, notices }: RunPageProps) {
  const route = useRoute();
  const tabs = TABS.filter(({ commands }) => commands.includes(run.command));
  const activeTab = tabs.find(({ name }) => name === route.view) ?? tabs[0];
  useEffect(() => {
    document.title = `${title} · linkledger`;
  }, [title]);
  useEffect(() => {
    document.querySelector('.tabs [aria-current="page"]')?.scrollIntoView({ block: 'nearest', inline: 'center' });
  }, [activeTab]);
  const details = [COMMAND_LABELS[run.command], ...formatRunCounts(run), ...formatSummaryDetails(run.summary)];

  return (
    <main class="run">
      <header class="run-header">
        <h1 title={run.target}>{title}</h1>
        <Badge value={state === 'finished' && isOutage(run.summary) ? 'failed' : state} />
        <div class="actions">{actions}</div>
        <p class="run-details">
          {details.map((detail) => detail.replaceAll(' ', NO_BREAK_SPACE)).join(`${NO_BREAK_SPACE}· `)}
        </p>
        {run.command !== 'files' && <VerdictBar verdicts={run.verdicts} />}
      </header>
      {notices}
      <nav class="tabs" aria-label="Views">
        {tabs.map(({ name }) => (
          <a key={name} href={getTabHref(name)} aria-current={name === activeTab?.name && 'page'}>
            {formatLabel(name)}
          </a>
        ))}
      </nav>
      <div class="run-body">
        <div class="view">{activeTab && <activeTab.View key={activeTab.name} run={run} />}</div>
        {(route.row || route.url) && <RowPanel run={run} rowKey={{ id: route.row, url: route.url }} />}
      </div>
    </main>
  );
}

function formatRunCounts({ verdicts, command, summary }: RunViewModel): string[] {
  if (command === 'files') return [];
  const total = sumVerdictCounts(verdicts);
  if (verdicts.pending > 0) return [`${formatNumber(total - verdicts.pending)} of ${formatNumber(total)} checked`];
  if (!summary) return [formatCount(total, 'URL')];
  if (command === 'check')
    return [formatCount(summary.rows, 'row'), ...(summary.links ? [formatCount(total, 'URL')] : [])];
  const sites = summary.crawl?.sites ?? [];
  return [
    formatCount(total, 'URL'),
    formatCount(sumSiteTotals(sites, 'pages'), command === 'scan' ? 'file' : 'page'),
    formatCount(sumSiteTotals(sites, 'links'), 'link'),
  ];
}

function formatSummaryDetails(summary: SummaryJson | undefined): string[] {
  if (!summary) return [];
  const { files } = summary;
  const fileTotals = files ? [`${formatCount(files.count, 'file')} (${formatBytes(files.bytes)})`] : [];
  const duration = summary.state === 'finished' ? [`took ${formatDuration(summary.elapsed_ms)}`] : [];
  const isIncomplete = summary.state === 'finished' && (summary.crawl?.complete === false || files?.incomplete_folders);
  return [
    ...fileTotals,
    ...(isIncomplete ? ['incomplete'] : []),
    `run ${summary.run}, ${formatDateTime(summary.started_at)}`,
    ...duration,
  ];
}

/** Whether no start page could be crawled. The ledger stores such a run as finished. */
function isOutage(summary: SummaryJson | undefined): boolean {
  const sites = summary?.crawl?.sites ?? [];
  return sites.length > 0 && sites.every(({ pages, gaps }) => pages === 0 && gaps.some(({ kind }) => kind === 'start'));
}
