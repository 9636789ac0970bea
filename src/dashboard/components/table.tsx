import type { ComponentChildren } from 'preact';
import { useLayoutEffect, useState } from 'preact/hooks';
import type { Range } from '../../model/views.js';
import { formatCount, formatNumber } from '../../util/format.js';
import type { Page } from '../data/data-source.js';
import { useQuery } from '../hooks/use-query.js';
import { useVirtualRows } from '../hooks/use-virtual-rows.js';
import { Notice } from './primitives.js';
import { type Column, type Sorting, TableHead } from './table-head.js';

interface TableProps<Row> {
  /** The accessible name and the CSS class. */
  name: string;
  columns: Column<Row>[];
  loadPage(range: Range): Promise<Page<Row>>;
  /** Returns the same rows faster, without counting the rest. It is called first for each `queryKey`. */
  loadUncountedPage?: TableProps<Row>['loadPage'] | undefined;
  /** Changes whenever `loadPage` would return different rows. */
  queryKey: string;
  revision: number;
  /** Whether a narrow container shows every column and scrolls, instead of wrapping each row. */
  isAlwaysGrid?: boolean;
  emptyState: ComponentChildren;
  sorting?: Sorting;
  onSelect?(row: Row): void;
  isSelected?(row: Row): boolean;
}

/** Requested ranges are aligned to this many rows, so that a short scroll needs no request. */
const BLOCK_ROWS = 100;

/** A virtualized table, which loads and renders only the rows near the viewport. */
export function Table<Row>(props: TableProps<Row>) {
  const { name, columns, loadPage, queryKey, revision, sorting, onSelect, isSelected } = props;
  const [rowCount, setRowCount] = useState(0);
  const [cursorIndex, setCursorIndex] = useState(0);
  const [announcement, setAnnouncement] = useState('');
  const [loadedQueryKey, setLoadedQueryKey] = useState<string>();
  const virtualRows = useVirtualRows(rowCount, `${loadedQueryKey} ${props.isAlwaysGrid}`);
  const { startIndex, endIndex } = virtualRows;
  const offset = Math.max(0, Math.floor(startIndex / BLOCK_ROWS) - 1) * BLOCK_ROWS;
  const limit = (Math.ceil(endIndex / BLOCK_ROWS) + 1) * BLOCK_ROWS - offset;
  const loadUncountedPage = loadedQueryKey === queryKey ? undefined : props.loadUncountedPage;
  const isCounted = !loadUncountedPage;
  const { value: page, error } = useQuery(
    async () => ({ ...(await (loadUncountedPage ?? loadPage)({ offset, limit })), offset, queryKey, isCounted }),
    `${offset} ${limit} ${queryKey} ${isCounted}`,
    revision,
  );
  const getRow = (index: number) => page?.rows[index - page.offset];

  useLayoutEffect(() => setRowCount(page?.total ?? 0), [page?.total]);
  useLayoutEffect(() => setLoadedQueryKey(page?.queryKey), [page?.queryKey]);
  useLayoutEffect(() => moveCursor(0), [queryKey]);

  // The cursor row never takes the focus, because scrolling may unmount it. A live region announces it instead.
  useLayoutEffect(() => {
    const cells = virtualRows.containerRef.current?.querySelectorAll(':focus-visible > .cursor td') ?? [];
    setAnnouncement([...cells].map((cell) => cell.textContent).join(', '));
  }, [cursorIndex, page?.offset]);

  function moveCursor(index: number): void {
    setCursorIndex(index);
    virtualRows.scrollToRow(index);
  }

  function selectRow(index: number): void {
    const row = getRow(index);
    setCursorIndex(index);
    if (row) onSelect?.(row);
  }

  /** The header and the body scroll separately, so that the body's scroll bar stays in view. */
  function synchronizeScroll({ currentTarget }: Event): void {
    const { scrollLeft, parentElement: table } = currentTarget as HTMLElement;
    for (const section of table?.children ?? []) if (section.scrollLeft !== scrollLeft) section.scrollLeft = scrollLeft;
  }

  function onKeyDown(event: KeyboardEvent): void {
    if (event.key === 'Enter' && isInLink(event)) return;
    const step = new Map([
      ['ArrowDown', 1],
      ['ArrowUp', -1],
      ['PageDown', virtualRows.visibleRowCount],
      ['PageUp', -virtualRows.visibleRowCount],
      ['End', rowCount],
      ['Home', -rowCount],
    ]).get(event.key);
    if (step !== undefined) moveCursor(Math.max(0, Math.min(rowCount - 1, cursorIndex + step)));
    else if (event.key === 'Enter' || event.key === ' ') selectRow(cursorIndex);
    else return;
    event.preventDefault();
  }

  const renderedCount = Math.max(0, Math.min(endIndex, rowCount) - startIndex);
  const renderedIndexes = Array.from({ length: renderedCount }, (_, index) => startIndex + index);
  return (
    <div class="card table-card">
      {error && <Notice tone="broken">{error}</Notice>}
      <table
        class={`table ${name} ${props.isAlwaysGrid ? '' : 'compact'}`}
        style={getGridStyle(columns)}
        aria-label={name}
        aria-rowcount={rowCount + 1}
        aria-busy={page?.queryKey !== queryKey}
      >
        <TableHead columns={columns} sorting={sorting} onScroll={synchronizeScroll} />
        <tbody
          ref={virtualRows.containerRef}
          // biome-ignore lint/a11y/noNoninteractiveTabindex: the rows are scrolled and selected by keyboard
          tabIndex={0}
          onScroll={(event) => {
            synchronizeScroll(event);
            virtualRows.measureContainer();
          }}
          onKeyDown={onKeyDown}
        >
          <tr class="spacer" style={{ height: `${virtualRows.scrollHeight}px` }} />
          {renderedIndexes.map((index) => {
            const row = getRow(index);
            return (
              <tr
                key={index}
                class={index === cursorIndex ? 'row cursor' : 'row'}
                style={{ top: `${virtualRows.getRowTop(index)}px`, minHeight: `${virtualRows.rowHeight}px` }}
                aria-rowindex={index + 2}
                aria-current={row !== undefined && isSelected?.(row)}
                onClick={(event) => isInLink(event) || selectRow(index)}
              >
                {columns.map(({ key, className = '', renderCell }) => (
                  <td key={key} class={`${key} ${className}`}>
                    {row ? renderCell(row, page?.rows ?? []) : <span class="skeleton" />}
                  </td>
                ))}
              </tr>
            );
          })}
        </tbody>
      </table>
      <p class="visually-hidden" aria-live="polite">
        {announcement}
      </p>
      {page?.total === 0 && props.emptyState}
      <p class="table-footer">
        {page?.queryKey === queryKey && page.isCounted ? formatFooter(page) : !error && 'Loading…'}
      </p>
    </div>
  );
}

function isInLink({ target }: Event): boolean {
  return (target as Element).closest('a') !== null;
}

function getGridStyle(columns: Omit<Column<unknown>, 'renderCell'>[]): Record<string, string | number> {
  return {
    '--columns': columns
      .map(({ minWidth, grow }) => (grow ? `minmax(${minWidth}px, ${grow}fr)` : `${minWidth}px`))
      .join(' '),
    '--column-count': columns.length,
    '--content-width': `${columns.reduce((sum, { minWidth }) => sum + minWidth, 0)}px`,
  };
}

function formatFooter({ total, reportCounts }: Page<unknown>): string {
  const { embeddedCount = 0, runCount = 0 } = reportCounts ?? {};
  if (embeddedCount >= runCount) return formatCount(total, 'row');
  const matchCount = total < embeddedCount ? `${formatCount(total, 'row')}. ` : '';
  const fraction = `${formatNumber(embeddedCount)} of these ${formatCount(runCount, 'row')}`;
  return `${matchCount}This report holds ${fraction}.`;
}
