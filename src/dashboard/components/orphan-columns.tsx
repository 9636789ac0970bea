import type { OrphanViewRow } from '../../model/views.js';
import { formatBytes, formatNumber } from '../../util/format.js';
import { formatDateTime } from '../labels.js';
import { ExternalLink } from './primitives.js';
import type { Column } from './table-head.js';

/** A row of the orphans table. A kept file that the run does not list has no `certainty`. */
export type FileRow = Omit<OrphanViewRow, 'certainty'> & Partial<Pick<OrphanViewRow, 'certainty'>>;

const HITS_COLUMN: Column<FileRow> = {
  key: 'hits',
  title: 'Hits',
  className: 'number',
  minWidth: 84,
  renderCell: ({ hits, last_hit: lastHit }) =>
    hits !== undefined && (
      <>
        {formatNumber(hits)} <span class="unit">{hits === 1 ? 'hit' : 'hits'}</span>
        {lastHit && <div class="muted">last {lastHit.slice(0, 10)}</div>}
      </>
    ),
};

/** Returns the columns that describe a file. `hasAccessLog` adds its requests. */
export function createFileColumns(hasAccessLog: boolean): Column<FileRow>[] {
  return [
    {
      key: 'path',
      title: 'File',
      minWidth: 170,
      grow: 4,
      renderCell: ({ path, url }) => <ExternalLink url={url} text={path} />,
    },
    {
      key: 'size',
      title: 'Size',
      className: 'number',
      minWidth: 60,
      renderCell: ({ size }) => size !== null && formatBytes(size),
    },
    ...(hasAccessLog ? [HITS_COLUMN] : []),
    {
      key: 'modified',
      title: 'Modified',
      minWidth: 84,
      renderCell: ({ modified }) => modified && <span title={formatDateTime(modified)}>{modified.slice(0, 10)}</span>,
    },
    { key: 'why', title: 'Why', minWidth: 170, grow: 3, renderCell: ({ why }) => <span title={why}>{why}</span> },
  ];
}
