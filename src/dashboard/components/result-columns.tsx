import type { ComponentChildren } from 'preact';
import { formatStatus } from '../../model/labels.js';
import { isRedirectMismatch } from '../../model/redirect-check.js';
import { getColumnValue, type TableColumn } from '../../model/table-columns.js';
import type { ResultRow } from '../../model/views.js';
import { formatNumber } from '../../util/format.js';
import { Badge, TruncatedText, UrlText } from './primitives.js';
import type { Column } from './table-head.js';

type ColumnSize = Pick<Column<ResultRow>, 'minWidth' | 'grow'>;

const SIZE_BY_TYPE: Record<TableColumn['type'], ColumnSize> = {
  text: { minWidth: 96, grow: 1 },
  url: { minWidth: 200, grow: 3 },
  number: { minWidth: 72 },
};

const SIZE_BY_KEY: Record<string, ColumnSize> = {
  position: { minWidth: 60 },
  url: { minWidth: 260, grow: 4 },
  verdict: { minWidth: 96 },
  status: { minWidth: 130 },
  redirect_check: { minWidth: 104 },
  title: { minWidth: 130, grow: 2.5 },
  description: { minWidth: 130, grow: 2 },
  detail: { minWidth: 240, grow: 3 },
};

/** The columns that the two lines of a narrow row have no room for, unless the user chooses them. */
const SECONDARY_KEYS = ['position', 'title', 'description', 'out_links'];
const PRIMARY_KEYS = ['url', 'verdict', 'status', 'in_links'];

/** Returns how the table renders `column`. The origin of `siteUrl` is omitted from URLs. */
export function createResultColumn(column: TableColumn, siteUrl: string | undefined): Column<ResultRow> {
  const { key, title, type } = column;
  const priority = PRIMARY_KEYS.includes(key) ? '' : SECONDARY_KEYS.includes(key) ? 'secondary' : 'extra';
  return {
    key,
    title,
    className: `${priority} ${type === 'number' ? 'number' : ''}`,
    ...(SIZE_BY_KEY[key] ?? SIZE_BY_TYPE[type]),
    renderCell: (row, rows) =>
      key === 'url' ? <UrlText url={row.url} siteUrl={siteUrl} siblings={rows} /> : renderValue(row, column, siteUrl),
  };
}

function renderValue(row: ResultRow, column: TableColumn, siteUrl: string | undefined): ComponentChildren {
  const { key, type } = column;
  if (key === 'verdict') return <Badge value={row.verdict} />;
  if (key === 'status')
    return <TruncatedText text={formatStatus(row.status, row.reason, row.redirect_chain[0]?.status)} />;
  const value = getColumnValue(row, column);
  if (value === null || value === '' || (key === 'out_links' && value === 0)) return null;
  if (typeof value === 'number') return formatNumber(value);
  if (key === 'redirect_check' && isRedirectMismatch(value)) return <b class="mismatch">{value}</b>;
  return type === 'url' ? <UrlText url={value} siteUrl={siteUrl} /> : <TruncatedText text={value} />;
}
