import { useEffect, useRef } from 'preact/hooks';
import type { Range, ResultRow, RowDetail } from '../../model/views.js';
import { formatNumber } from '../../util/format.js';
import type { DataSource, RowKey, RunViewModel } from '../data/data-source.js';
import { useQuery } from '../hooks/use-query.js';
import { formatCause, formatDateTime, VERDICT_DESCRIPTIONS } from '../labels.js';
import { getRowHref, getViewHref, useRoute } from '../routing.js';
import { Icon } from './icon.js';
import { IssueAdvice } from './issue-advice.js';
import { LinkList } from './link-list.js';
import { Badge, ExternalLink, Notice } from './primitives.js';

type Field = [name: string, value: string | number | null | undefined];

/** The details of one row, next to the current view. */
export function RowPanel({ run, rowKey }: { run: RunViewModel; rowKey: RowKey }) {
  const queryKey = JSON.stringify(rowKey);
  const { value: detail, error } = useQuery(() => run.dataSource.getRow(rowKey), queryKey, run.revision);
  const panelRef = useRef<HTMLElement>(null);
  const route = useRoute();
  const isIssue = route.view === 'issues' && route.url !== undefined;
  const rule = isIssue ? run.summary?.crawl?.issue_kinds.find(({ issue }) => issue === route.kind) : undefined;

  useEffect(() => {
    const previouslyFocused = document.activeElement;
    const onKeyDown = ({ key }: KeyboardEvent) => key === 'Escape' && location.assign(getRowHref({}));
    addEventListener('keydown', onKeyDown);
    return () => {
      removeEventListener('keydown', onKeyDown);
      if (previouslyFocused instanceof HTMLElement) previouslyFocused.focus();
    };
  }, []);
  useEffect(() => {
    panelRef.current?.focus();
    panelRef.current?.scrollTo(0, 0);
  }, [queryKey, route.issue]);

  return (
    <aside class="card panel" aria-label="Row" tabIndex={-1} ref={panelRef}>
      <a class="button ghost close" href={getRowHref({})} aria-label="Close">
        <Icon name="close" />
      </a>
      {rule && (
        <section class="issue-advice" aria-label="Issue">
          <IssueAdvice rule={rule} detail={route.issue ?? ''} />
          {/* The URL of an issue may have no row, such as a path in a scan. */}
          {error && <ExternalLink url={route.url ?? ''} />}
        </section>
      )}
      {error && !rule && <Notice tone="broken">{error}</Notice>}
      {detail && <PanelContent key={detail.row.id} detail={detail} dataSource={run.dataSource} />}
    </aside>
  );
}

function PanelContent({ detail, dataSource: { getReferrers } }: { detail: RowDetail; dataSource: DataSource }) {
  const { row, columns, linked_from: referrers, links_to: targets } = detail;
  const loadReferrers = getReferrers && (async (range: Range) => (await getReferrers({ ...range, id: row.id })).rows);
  const { view } = useRoute();
  const inputFields = row.cells?.map((cell, index): Field => [columns[index] || `Column ${index + 1}`, cell]) ?? [];
  return (
    <>
      <header>
        <Badge value={row.verdict} /> <span class="muted">{formatCause(row)}</span>
        <h2>
          <ExternalLink url={row.url} />
        </h2>
        <p>{row.detail || VERDICT_DESCRIPTIONS[row.verdict]}</p>
        {row.suggestion && (
          <p>
            This works: <ExternalLink url={row.suggestion} />
          </p>
        )}
        {row.archive_url && (
          <p>
            Archived copy: <ExternalLink url={row.archive_url} />
          </p>
        )}
        {row.in_links !== undefined && view !== 'graph' && (row.internal || row.verdict === 'broken') && (
          <a href={getViewHref('graph', { row: String(row.id) })}>Show in the graph</a>
        )}
      </header>
      {row.redirect_chain.length > 0 && <RedirectChain row={row} />}
      <FieldList fields={getResultFields(row)} />
      {inputFields.length > 1 && (
        <FieldList title={`Row ${formatNumber(row.row_number ?? row.id)} of the list`} fields={inputFields} />
      )}
      <LinkList
        title="In links"
        totalCount={row.in_links}
        linkedUrls={referrers}
        loadRange={loadReferrers}
        siteUrl={row.site}
      />
      <LinkList title="Out links" totalCount={row.out_links} linkedUrls={targets} siteUrl={row.site} />
    </>
  );
}

function getResultFields(row: ResultRow): Field[] {
  return [
    ['Title', row.title],
    ['Description', row.description],
    ['Status', row.status],
    ['Redirect check', row.redirect_check],
    ['Clean URL', row.clean_url === row.url ? null : row.clean_url],
    ...Object.entries(row.extracted ?? {}),
    ['Type', row.content_type],
    ['Depth', row.depth],
    ['robots.txt', row.robots_ok === null ? null : row.robots_ok ? 'Allows it' : 'Forbids it'],
    ['Time', row.time_ms === null ? null : `${formatNumber(row.time_ms)} ms`],
    ['Checked', row.checked_at && formatDateTime(row.checked_at)],
  ];
}

function FieldList({ title, fields }: { title?: string; fields: Field[] }) {
  const nonEmptyFields = fields.filter(([, value]) => value || value === 0);
  if (nonEmptyFields.length === 0) return null;
  return (
    <section>
      {title && <h3>{title}</h3>}
      <dl>{nonEmptyFields.map(([name, value]) => [<dt key="name">{name}</dt>, <dd key="value">{value}</dd>])}</dl>
    </section>
  );
}

function RedirectChain({ row }: { row: ResultRow }) {
  return (
    <section>
      <h3>Redirects</h3>
      <ol class="redirect-chain">
        {[...row.redirect_chain, { url: row.final_url, status: row.status }].map(({ url, status }, index) => (
          <li key={index}>
            <b>{status ?? '–'}</b> <ExternalLink url={url} />
          </li>
        ))}
      </ol>
    </section>
  );
}
