import { isConclusiveRun, sumSiteTotals } from '../../model/summary.js';
import type { IssueRow } from '../../model/views.js';
import { formatCount } from '../../util/format.js';
import { IssueAdvice } from '../components/issue-advice.js';
import { KindFilter } from '../components/kind-filter.js';
import { EmptyState, UnfinishedState } from '../components/primitives.js';
import { Table } from '../components/table.js';
import { URL_COLUMN } from '../components/url-column.js';
import type { RunViewModel } from '../data/data-source.js';
import { getUpdatedHref, useRoute } from '../routing.js';

/** The audit's issues, by kind, the most severe first. */
export function IssuesView({ run: { dataSource, summary, revision } }: { run: RunViewModel }) {
  const route = useRoute();
  const issueKinds = summary?.crawl?.issue_kinds ?? [];
  const rule = issueKinds.find(({ issue }) => issue === route.kind) ?? issueKinds[0];
  if (!summary || (summary.state !== 'finished' && !dataSource.isReport)) {
    return <UnfinishedState step="Pages are audited" />;
  }
  if (!rule && !isConclusiveRun(summary)) {
    const pageCount = sumSiteTotals(summary.crawl?.sites ?? [], 'pages');
    if (pageCount === 0) return <EmptyState title="No page was read">There is nothing to audit.</EmptyState>;
    const title = `No issues on the ${formatCount(pageCount, 'page that was', 'pages that were')} read`;
    return <EmptyState title={title}>The crawl is incomplete, so other pages may have some.</EmptyState>;
  }
  if (!rule) {
    return (
      <EmptyState title="No issues">Titles, descriptions, anchors, alt text and redirects are in order.</EmptyState>
    );
  }
  const kind = rule.issue;
  const kinds = issueKinds.map(({ issue, severity }) => ({
    kind: issue,
    count: summary.crawl?.issues[issue] ?? 0,
    tone: severity,
  }));
  return (
    <>
      <KindFilter kinds={kinds} selectedKind={kind} />
      <section class="card issue-advice" aria-label="About this issue">
        <IssueAdvice rule={rule} />
      </section>
      <Table<IssueRow>
        name="issues"
        columns={[
          URL_COLUMN,
          {
            key: 'detail',
            title: 'What is wrong',
            minWidth: 200,
            grow: 3,
            renderCell: (issue) => <span title={issue.detail}>{omitOwnOrigin(issue)}</span>,
          },
        ]}
        loadPage={(range) => dataSource.getIssues({ ...range, kind })}
        queryKey={kind}
        revision={revision}
        emptyState={<EmptyState title="No issues of this kind" />}
        onSelect={({ url, detail }) => location.assign(getUpdatedHref({ kind, row: undefined, url, issue: detail }))}
        isSelected={({ url, detail }) => url === route.url && detail === (route.issue ?? '')}
      />
    </>
  );
}

/** Returns the detail with the URLs on the page's own origin reduced to paths, so that the part that differs fits. */
function omitOwnOrigin({ url, detail }: IssueRow): string {
  const origin = /^https?:\/\/[^/]+\//.exec(url)?.[0];
  return origin ? detail.replaceAll(` ${origin}`, ' /') : detail;
}
