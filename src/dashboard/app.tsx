import type { ComponentChildren } from 'preact';
import { useMemo } from 'preact/hooks';
import type { ReportData } from '../model/report-data.js';
import { Icon } from './components/icon.js';
import { createReportDataSource } from './data/report-data-source.js';
import { HomePage } from './pages/home-page.js';
import { JobPage } from './pages/job-page.js';
import { RepeatPage } from './pages/repeat-page.js';
import { RunPage } from './pages/run-page.js';
import { useRoute } from './routing.js';

/** The root component under `linkledger serve`. */
export function Dashboard() {
  const { job: jobId, from: templateJobId, run } = useRoute();
  const homeLink = (jobId ?? templateJobId) && (
    <a class="button ghost" href="#home">
      <Icon name="back" /> All runs
    </a>
  );
  return (
    <AppShell headerEnd={homeLink}>
      {jobId ? (
        <JobPage key={jobId} jobId={jobId} />
      ) : templateJobId ? (
        <RepeatPage key={`${templateJobId} ${run}`} jobId={templateJobId} runId={Number(run)} />
      ) : (
        <HomePage />
      )}
    </AppShell>
  );
}

/** The root component of report.html, which embeds `data`. */
export function Report({ data }: { data: ReportData }) {
  const dataSource = useMemo(() => createReportDataSource(data), [data]);
  const { summary } = data;
  return (
    <AppShell headerEnd={<span class="muted">Report</span>}>
      <RunPage run={{ ...summary, dataSource, summary, revision: 0, isRunning: false }} state={summary.state} />
    </AppShell>
  );
}

function AppShell({ headerEnd, children }: { headerEnd: ComponentChildren; children: ComponentChildren }) {
  return (
    <>
      <header class="app-bar">
        <a class="brand" href="#home">
          <Icon name="logo" /> linkledger
        </a>
        {headerEnd}
      </header>
      {children}
    </>
  );
}
