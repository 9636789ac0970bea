import { CHANGE_KINDS, type Change } from '../../model/change.js';
import { describeOrphanDoubts, type SummaryJson } from '../../model/summary.js';
import { formatCount } from '../../util/format.js';
import { KindFilter } from '../components/kind-filter.js';
import { createFileColumns, type FileRow } from '../components/orphan-columns.js';
import { Badge, EmptyState, Notice, UnfinishedState, UrlText } from '../components/primitives.js';
import { Table } from '../components/table.js';
import type { Column } from '../components/table-head.js';
import { getUrlSelectionProps, URL_COLUMN } from '../components/url-column.js';
import type { RunViewModel } from '../data/data-source.js';
import { formatCause } from '../labels.js';
import { useRoute } from '../routing.js';

const NEW_ORPHANS = 'new_orphans';

/** The changes since the previous run, by kind. */
export function ChangesView({ run: { dataSource, summary, revision, command } }: { run: RunViewModel }) {
  const route = useRoute();
  if (summary?.state !== 'finished') return <UnfinishedState step="It is compared with the last run" />;
  const { changes } = summary;
  if (!changes) {
    return <EmptyState title="This is the first run">Run it again to see what broke, healed and moved.</EmptyState>;
  }
  const kinds = ([NEW_ORPHANS, ...CHANGE_KINDS] as const).filter((kind) => changes[kind]);
  const selectedKind = kinds.find((kind) => kind === route.kind) ?? kinds[0];
  const caveats = describeCaveats(summary);
  if (!selectedKind) {
    return <EmptyState title={describeAbsenceOfChanges(summary, changes.since, caveats)}>{caveats}</EmptyState>;
  }
  // Only the rows of a crawl can be looked up by URL, and a URL that is `gone` has no row.
  const isSelectable = command !== 'check' && selectedKind !== 'gone';
  return (
    <>
      {caveats && <Notice>{caveats}</Notice>}
      <KindFilter
        kinds={kinds.map((kind) => ({ kind, count: changes[kind] ?? 0, tone: kind === NEW_ORPHANS ? 'orphan' : kind }))}
        selectedKind={selectedKind}
      />
      {selectedKind === NEW_ORPHANS ? (
        <Table<FileRow>
          key="orphans"
          name="orphans"
          columns={createFileColumns(summary.orphans?.access_log !== undefined)}
          loadPage={(range) => dataSource.getOrphans({ ...range, kind: 'new' })}
          queryKey={selectedKind}
          revision={revision}
          emptyState={<EmptyState title={`They cannot be listed, because run ${changes.since} has been deleted`} />}
        />
      ) : (
        <Table<Change>
          key="changes"
          name="changes"
          columns={createColumns(changes.since)}
          loadPage={(range) => dataSource.getChanges({ ...range, kind: selectedKind })}
          queryKey={selectedKind}
          revision={revision}
          emptyState={<EmptyState title="No changes of this kind" />}
          {...(isSelectable && getUrlSelectionProps(route))}
        />
      )}
    </>
  );
}

/** Returns what the comparison does not cover, or an empty string if it is complete. */
function describeCaveats(summary: SummaryJson): string {
  const { changes, crawl, verdicts, files, orphans } = summary;
  const unsureCount = files ? orphans?.unsure.count : 0;
  return [
    crawl?.complete === false && 'The crawl is incomplete.',
    changes?.unseen && `It did not reach ${formatCount(changes.unseen, 'known URL')}.`,
    verdicts.unverified && `${formatCount(verdicts.unverified, 'URL')} could not be verified.`,
    describeOrphanDoubts(summary),
    unsureCount && `${formatCount(unsureCount, 'unsure file was', 'unsure files were')} not compared.`,
  ]
    .filter(Boolean)
    .join(' ');
}

function describeAbsenceOfChanges({ verdicts, changes }: SummaryJson, previousRunId: number, caveats: string): string {
  // A URL that goes from `unverified` or `suspect` to `broken` has no row in changes.csv.
  if (changes?.newly_broken)
    return `${formatCount(changes.newly_broken, 'URL is', 'URLs are')} newly broken, with no other change`;
  if (verdicts.ok + verdicts.broken + verdicts.suspect === 0)
    return `No URL could be compared with run ${previousRunId}`;
  return caveats
    ? `The comparison with run ${previousRunId} is incomplete, and found no change`
    : `No changes since run ${previousRunId}`;
}

function createColumns(previousRunId: number): Column<Change>[] {
  const size = { minWidth: 120, grow: 1 };
  return [
    URL_COLUMN,
    { key: 'before', title: `In run ${previousRunId}`, ...size, renderCell: (row) => renderValue(row, row.before) },
    { key: 'after', title: 'Now', ...size, renderCell: (row) => [renderValue(row, row.after), ' ', formatCause(row)] },
  ];
}

/** `value` is a URL if the change is `moved`, a content hash if it is `changed`, and otherwise a verdict or empty. */
function renderValue({ change }: Change, value: string) {
  if (change === 'changed') return <code>{value.slice(0, 12)}</code>;
  return change === 'moved' ? <UrlText url={value} /> : value && <Badge value={value} />;
}
