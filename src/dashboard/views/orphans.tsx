import { describeOrphanDoubts, type SummaryJson } from '../../model/summary.js';
import { CERTAINTIES, getDirectory, type Range } from '../../model/views.js';
import { formatBytes, formatCount, formatNumber } from '../../util/format.js';
import { CountCard } from '../components/count-card.js';
import { Icon } from '../components/icon.js';
import { EvidenceCards, KeptFilesCard, QuarantineCard } from '../components/orphan-cards.js';
import { createFileColumns, type FileRow } from '../components/orphan-columns.js';
import { EmptyState, FilterChip, Notice, UnfinishedState } from '../components/primitives.js';
import { Table } from '../components/table.js';
import type { Column } from '../components/table-head.js';
import type { Page, RunViewModel } from '../data/data-source.js';
import { type KeptFilesState, useKeptFiles } from '../hooks/use-kept-files.js';
import { formatLabel } from '../labels.js';
import { getUpdatedHref, useRoute } from '../routing.js';

type OrphansJson = NonNullable<SummaryJson['orphans']>;

const KIND_DESCRIPTIONS = {
  orphan: 'Nothing refers to it.',
  unsure: 'It may be in use.',
  kept: 'You ticked it.',
};

/** The unused files by certainty and directory. A ticked file is kept, and leaves the totals. */
export function OrphansView({ run }: { run: RunViewModel }) {
  const { summary } = run;
  if (!summary?.orphans?.compared) return <UnfinishedState step="The files are compared with the crawl" />;
  return <ComparedFiles run={run} summary={summary} orphans={summary.orphans} />;
}

function ComparedFiles({ run, summary, orphans }: { run: RunViewModel; summary: SummaryJson; orphans: OrphansJson }) {
  const { dataSource } = run;
  const route = useRoute();
  const kept = useKeptFiles(dataSource);
  const errorNotice = kept.error && <Notice tone="broken">{kept.error}</Notice>;
  if (!kept.isLoaded) return errorNotice || null;

  const countKept = (certainty: string) => kept.keptFiles.filter((file) => file.certainty === certainty).length;
  const getCount = (kind: keyof typeof KIND_DESCRIPTIONS) =>
    kind === 'kept' ? kept.keptFiles.length : orphans[kind].count - countKept(kind);
  const certainties = CERTAINTIES.filter((certainty) => orphans[certainty].count > 0);
  const kinds = [
    ...(certainties.length > 0 ? certainties : (['orphan'] as const)),
    ...(kept.knownFiles.length > 0 ? (['kept'] as const) : []),
  ];
  const selectedKind = kinds.find((kind) => kind === route.kind) ?? kinds[0] ?? 'orphan';
  const selectedDirectory = selectedKind === 'orphan' ? route.folder : undefined;
  const doubts = describeOrphanDoubts(summary);

  async function loadPage({ offset, limit }: Range): Promise<Page<FileRow>> {
    if (selectedKind === 'kept')
      return { total: kept.knownFiles.length, rows: kept.knownFiles.slice(offset, offset + limit) };
    return dataSource.getOrphans({ offset, limit, kind: selectedKind, folder: selectedDirectory });
  }
  const emptyTitle = doubts ? 'No orphans are listed, but the search is incomplete' : 'No orphans were found';
  return (
    <div class="orphans-view">
      {doubts && <Notice>{doubts}</Notice>}
      {errorNotice}
      <div class="toolbar">
        <nav class="chips" aria-label="Filter by certainty">
          {kinds.map((kind) => (
            <FilterChip
              key={kind}
              label={formatLabel(kind)}
              tone={kind === 'kept' ? 'ok' : kind}
              tooltip={KIND_DESCRIPTIONS[kind]}
              count={getCount(kind)}
              isActive={kind === selectedKind}
              href={getUpdatedHref({ kind, folder: undefined })}
            />
          ))}
        </nav>
        <KeepListButton keptFiles={kept.keptFiles} />
      </div>
      <div class="orphans-body">
        <Table<FileRow>
          name="orphans"
          columns={[createKeepColumn(kept), ...createFileColumns(orphans.access_log !== undefined)]}
          loadPage={loadPage}
          queryKey={`${selectedKind} ${selectedDirectory}`}
          revision={0}
          emptyState={<EmptyState title={selectedDirectory ? 'No orphans in this directory' : emptyTitle} />}
          onSelect={kept.toggleFile}
          isSelected={kept.isKept}
        />
        <div class="side-cards">
          <DirectoryCard orphans={orphans} keptFiles={kept.keptFiles} selectedDirectory={selectedDirectory} />
          {summary.files && getCount('orphan') > 0 && (
            <QuarantineCard directoryArgument={kept.directoryArgument} hasKeptFiles={kept.keptFiles.length > 0} />
          )}
          <KeptFilesCard isReport={dataSource.isReport} />
          <EvidenceCards orphans={orphans} />
        </div>
      </div>
    </div>
  );
}

function createKeepColumn({ isKept }: KeptFilesState): Column<FileRow> {
  return {
    key: 'keep',
    title: 'Keep',
    minWidth: 38,
    renderCell: (file) => (
      <input type="checkbox" tabIndex={-1} aria-label={`Keep ${file.path}`} checked={isKept(file)} />
    ),
  };
}

interface DirectoryCardProps {
  orphans: OrphansJson;
  keptFiles: FileRow[];
  selectedDirectory: string | undefined;
}

/** The totals of the certain orphans that are not kept. */
function DirectoryCard({ orphans, keptFiles, selectedDirectory }: DirectoryCardProps) {
  const totalsByDirectory = new Map(orphans.folders.map(({ folder, count, bytes }) => [folder, { count, bytes }]));
  let totalBytes = orphans.orphan.bytes;
  for (const { path, size, certainty } of keptFiles) {
    if (certainty !== 'orphan') continue;
    totalBytes -= size ?? 0;
    const totals = totalsByDirectory.get(getDirectory(path));
    if (totals) Object.assign(totals, { count: totals.count - 1, bytes: totals.bytes - (size ?? 0) });
  }
  const items = [...totalsByDirectory].map(([directory, { count, bytes }]) => ({
    label: `${directory === '.' ? '' : directory}/`,
    count: Math.max(1, bytes),
    formattedCount: `${formatCount(count, 'file')}, ${formatBytes(bytes)}`,
    href: getUpdatedHref({ kind: 'orphan', folder: directory === selectedDirectory ? undefined : directory }),
    isActive: directory === selectedDirectory,
  }));
  return <CountCard title={`${formatBytes(totalBytes)} could be freed`} items={items} />;
}

function KeepListButton({ keptFiles }: { keptFiles: FileRow[] }) {
  return (
    <button type="button" class="button" disabled={keptFiles.length === 0} onClick={() => downloadKeepList(keptFiles)}>
      <Icon name="download" /> Keep list ({formatNumber(keptFiles.length)})
    </button>
  );
}

/** `--keep-list` decodes percent-encoding, so any path can be written on one line. */
function downloadKeepList(files: FileRow[]): void {
  const lines = files.map(({ path }) => `/${path.replace(/[%\p{Cc}]|\s$/gu, encodeURIComponent)}\n`).sort();
  const href = URL.createObjectURL(new Blob(['# Pass this file to linkledger orphans with --keep-list.\n', ...lines]));
  Object.assign(document.createElement('a'), { href, download: 'keep-list.txt' }).click();
  URL.revokeObjectURL(href);
}
