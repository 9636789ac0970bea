import type { TableColumn } from '../../model/table-columns.js';
import type { ResultsFilter } from '../../model/views.js';
import type { DataSource } from '../data/data-source.js';
import { useQuery } from '../hooks/use-query.js';
import { getUpdatedHref } from '../routing.js';
import { Menu } from './menu.js';

/** A checkbox for each of `columns`. The choice is kept in the route. */
export function ColumnMenu({ columns, visibleKeys }: { columns: TableColumn[]; visibleKeys: readonly string[] }) {
  function toggleColumn(toggledKey: string): void {
    const keys = columns.map(({ key }) => key).filter((key) => visibleKeys.includes(key) !== (key === toggledKey));
    location.replace(getUpdatedHref({ columns: keys.join() }));
  }
  return (
    <Menu label="Columns" icon="columns">
      {columns.map(({ key, title }) => (
        <label key={key}>
          <input
            type="checkbox"
            checked={visibleKeys.includes(key)}
            disabled={visibleKeys.length === 1 && visibleKeys[0] === key}
            onChange={() => toggleColumn(key)}
          />
          {title}
        </label>
      ))}
      <a href={getUpdatedHref({ columns: undefined })}>Default columns</a>
    </Menu>
  );
}

/** The downloads of the rows that match `filter`, in its order and with its columns. */
export function DownloadMenu(props: { dataSource: DataSource; filter: ResultsFilter }) {
  return (
    <Menu label="Export" icon="download">
      <p class="muted">The rows and columns of this view</p>
      <DownloadLinks {...props} />
    </Menu>
  );
}

function DownloadLinks({ dataSource, filter }: { dataSource: DataSource; filter: ResultsFilter }) {
  const { value: files = [] } = useQuery(() => dataSource.listTableFiles(filter), JSON.stringify(filter));
  return (
    <>
      {files.map(({ name, href, note }) => (
        <a key={name} href={href} download={name}>
          {name.endsWith('.xlsx') ? 'Workbook (.xlsx)' : 'CSV (.csv)'} {note && <span class="muted">{note}</span>}
        </a>
      ))}
    </>
  );
}
