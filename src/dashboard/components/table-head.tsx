import type { ComponentChildren } from 'preact';
import { Icon } from './icon.js';

export interface Column<Row> {
  /** The CSS class of its cells, and its sort key. */
  key: string;
  title: string;
  /** Further CSS classes. */
  className?: string;
  /** In pixels. If the columns do not fit, the table scrolls horizontally. */
  minWidth: number;
  /** Its share of the remaining width. */
  grow?: number;
  renderCell(row: Row, loadedRows: Row[]): ComponentChildren;
}

export interface Sorting {
  key: string;
  order: 'asc' | 'desc';
  onSort(key: string): void;
}

interface TableHeadProps<Row> {
  columns: Column<Row>[];
  sorting: Sorting | undefined;
  onScroll(event: Event): void;
}

const ARIA_SORT = { asc: 'ascending', desc: 'descending' } as const;

/** The header row. With `sorting`, each title is a button that sorts by its column. */
export function TableHead<Row>({ columns, sorting, onScroll }: TableHeadProps<Row>) {
  return (
    <thead onScroll={onScroll}>
      <tr>
        {columns.map(({ key, title, className = '' }) => {
          const order = sorting?.key === key ? sorting.order : undefined;
          return (
            <th key={key} class={`${key} ${className}`} title={title} scope="col" aria-sort={order && ARIA_SORT[order]}>
              {sorting ? (
                <button type="button" onClick={() => sorting.onSort(key)}>
                  {title}
                  {order && <Icon name={order} />}
                </button>
              ) : (
                title
              )}
            </th>
          );
        })}
      </tr>
    </thead>
  );
}
