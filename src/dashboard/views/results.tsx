import { useEffect, useState } from 'preact/hooks';
import { selectColumns, type TableColumn } from '../../model/table-columns.js';
import { type ResultsFilter, VERDICT_ORDER } from '../../model/views.js';
import { Icon } from '../components/icon.js';
import { EmptyState, FilterChip, Notice } from '../components/primitives.js';
import { createResultColumn } from '../components/result-columns.js';
import { Table } from '../components/table.js';
import { ColumnMenu, DownloadMenu } from '../components/table-menus.js';
import { type RunViewModel, sumVerdictCounts } from '../data/data-source.js';
import { useQuery } from '../hooks/use-query.js';
import { formatLabel, VERDICT_DESCRIPTIONS } from '../labels.js';
import { getRowHref, getUpdatedHref, useRoute } from '../routing.js';

interface VerdictFilterProps {
  counts: RunViewModel['verdicts'];
  selectedVerdicts: ResultsFilter['verdict'];
}

const SEARCH_DEBOUNCE_MS = 200;

/** Every row of `run`, with a verdict filter, a search box, and columns to choose and sort by. */
export function ResultsView({ run }: { run: RunViewModel }) {
  // A run that is still reading its list does not have all its columns yet.
  const { value, error } = useQuery(run.dataSource.getColumns, '', run.revision);
  if (!value) return error ? <Notice tone="broken">{error}</Notice> : null;
  return <ResultsTable run={run} columns={value.columns} />;
}

function ResultsTable({ run, columns }: { run: RunViewModel; columns: TableColumn[] }) {
  const { dataSource } = run;
  const route = useRoute();
  const visibleColumns = selectColumns(columns, route.columns?.split(','));
  const visibleKeys = visibleColumns.map(({ key }) => key);
  const filter: ResultsFilter = {
    verdict: VERDICT_ORDER.filter((verdict) => route.verdict?.split(',').includes(verdict)),
    search: route.search ?? '',
    sort: columns.find(({ key }) => key === route.sort)?.key ?? 'position',
    columns: visibleKeys,
    order: route.order === 'desc' ? 'desc' : 'asc',
  };

  function onSort(sort: string): void {
    const defaultOrder = sort.endsWith('_links') ? 'desc' : 'asc';
    const reversedOrder = filter.order === 'asc' ? 'desc' : 'asc';
    location.replace(getUpdatedHref({ sort, order: sort === filter.sort ? reversedOrder : defaultOrder }));
  }

  const isFiltered = filter.verdict.length > 0 || filter.search !== '';
  const canSkipCount = isFiltered && run.command === 'check' && !dataSource.isReport;
  const emptyState = isFiltered ? (
    <EmptyState title="No row matches">
      <a href={getUpdatedHref({ verdict: undefined, search: undefined })}>Show all rows</a>
    </EmptyState>
  ) : (
    <EmptyState title="No rows yet">{run.isRunning && 'They appear here as they are found.'}</EmptyState>
  );
  return (
    <>
      <div class="toolbar">
        <VerdictFilter counts={run.verdicts} selectedVerdicts={filter.verdict} />
        <div class="table-tools">
          <SearchBox search={filter.search} />
          <ColumnMenu columns={columns} visibleKeys={visibleKeys} />
          <DownloadMenu dataSource={dataSource} filter={filter} />
        </div>
      </div>
      <Table
        name={run.command === 'check' ? 'rows' : 'urls'}
        columns={visibleColumns.map((column) => createResultColumn(column, getSiteUrl(run)))}
        isAlwaysGrid={route.columns !== undefined}
        loadPage={(range) => dataSource.getResults({ ...filter, ...range })}
        loadUncountedPage={
          canSkipCount ? (range) => dataSource.getResults({ ...filter, ...range, count: false }) : undefined
        }
        queryKey={JSON.stringify({ ...filter, columns: filter.search && visibleKeys })}
        revision={run.revision}
        emptyState={emptyState}
        sorting={{ key: filter.sort, order: filter.order, onSort }}
        onSelect={(row) => location.assign(getRowHref(row))}
        isSelected={({ id }) => String(id) === route.row}
      />
    </>
  );
}

function getSiteUrl({ target, summary }: RunViewModel): string | undefined {
  const [firstSite, secondSite] = summary?.crawl?.sites.map(({ site }) => site) ?? target.split(/\s/);
  return secondSite ? undefined : firstSite;
}

function VerdictFilter({ counts, selectedVerdicts }: VerdictFilterProps) {
  return (
    <nav class="chips" aria-label="Filter by verdict">
      <FilterChip
        label="All"
        count={sumVerdictCounts(counts)}
        isActive={selectedVerdicts.length === 0}
        href={getUpdatedHref({ verdict: undefined })}
      />
      {VERDICT_ORDER.filter((verdict) => counts[verdict] > 0 || selectedVerdicts.includes(verdict)).map((verdict) => (
        <FilterChip
          key={verdict}
          label={formatLabel(verdict)}
          tone={verdict}
          tooltip={VERDICT_DESCRIPTIONS[verdict]}
          count={counts[verdict]}
          isActive={selectedVerdicts.includes(verdict)}
          href={getUpdatedHref({ verdict })}
        />
      ))}
    </nav>
  );
}

function SearchBox({ search }: { search: string }) {
  const [inputValue, setInputValue] = useState(search);
  useEffect(() => setInputValue(search), [search]);
  useEffect(() => {
    if (inputValue === search) return undefined;
    const timer = setTimeout(() => location.replace(getUpdatedHref({ search: inputValue })), SEARCH_DEBOUNCE_MS);
    return () => clearTimeout(timer);
  }, [inputValue]);
  return (
    <label class="search">
      <Icon name="search" />
      <input
        type="search"
        aria-label="Search"
        placeholder="Search"
        maxLength={500}
        value={inputValue}
        onInput={(event) => setInputValue(event.currentTarget.value)}
      />
    </label>
  );
}
