import { useState } from 'preact/hooks';
import type { PreviewTable } from '../../model/list.js';
import { fetchListPreview, type ListOptionValues, uploadFile } from '../data/uploads.js';
import { useQuery } from '../hooks/use-query.js';
import { replaceNamesWithLabels } from '../option-labels.js';
import { Notice } from './primitives.js';

interface ListPreviewProps {
  file: File;
  /** Pasted text has no encoding to choose. */
  isPasted: boolean;
  options: ListOptionValues;
  /** The error of the last submission, which replaces that of the preview. */
  submitError: string | undefined;
  onChange(options: ListOptionValues): void;
}

const ENCODINGS = {
  'utf-8': 'Unicode (UTF-8)',
  'windows-1252': 'Western (Windows-1252)',
  'windows-1250': 'Central European (Windows-1250)',
  'windows-1251': 'Cyrillic (Windows-1251)',
  'windows-1253': 'Greek (Windows-1253)',
  'windows-1254': 'Turkish (Windows-1254)',
  'windows-1255': 'Hebrew (Windows-1255)',
  'windows-1256': 'Arabic (Windows-1256)',
  macintosh: 'Western (Mac)',
  shift_jis: 'Japanese (Shift JIS)',
  gb18030: 'Simplified Chinese (GB 18030)',
  big5: 'Traditional Chinese (Big5)',
  'euc-kr': 'Korean (EUC-KR)',
  'utf-16le': 'Unicode (UTF-16)',
};

/** Uploads `file`, and shows its first rows with the sheets, URL columns and encoding to confirm. */
export function ListPreview({ file, isPasted, options, submitError, onChange }: ListPreviewProps) {
  const [status, setStatus] = useState('Reading…');
  const queryKey = JSON.stringify(options);
  const query = useQuery(async () => fetchListPreview(await uploadFile(file, setStatus), options), queryKey);
  const { value: preview } = query;
  const error = submitError ?? query.error ?? preview?.error;
  const errorNotice = error && <Notice tone="broken">{replaceNamesWithLabels(error)}</Notice>;
  if (!preview)
    return (
      errorNotice || (
        <p class="muted" role="status">
          {status}
        </p>
      )
    );

  const { sheets, tables } = preview;
  const columns = tables.flatMap((table) => table.columns);
  const isLoading = query.key !== queryKey;
  const urlColumns =
    (isLoading && options.url_column) || columns.filter(({ checked }) => checked).map(({ value }) => value);
  const checkedSheets = options.sheet ?? tables.flatMap(({ sheet }) => sheet ?? []);
  const setExpectColumn = (value: string) => {
    const otherColumns = options.url_column?.filter((column) => column !== value);
    onChange({
      ...options,
      expect_column: value || undefined,
      url_column: otherColumns?.length ? otherColumns : undefined,
    });
  };
  return (
    <section class="list-preview" aria-label="Preview" aria-busy={isLoading}>
      {errorNotice}
      {sheets.length > 1 && (
        <fieldset class="sheet-choices">
          <legend>Sheets</legend>
          {sheets.map((sheet) => (
            <Choice
              key={sheet}
              label={sheet}
              isChecked={checkedSheets.includes(sheet)}
              isOnlyChoice={checkedSheets.length === 1}
              onToggle={() => onChange({ ...options, sheet: toggleItem(checkedSheets, sheet), url_column: undefined })}
            />
          ))}
        </fieldset>
      )}
      {tables.map((table) => (
        <RowsTable
          key={table.sheet}
          table={table}
          urlColumns={urlColumns}
          onToggle={(value) => onChange({ ...options, url_column: toggleItem(urlColumns, value) })}
        />
      ))}
      <div class="option-fields">
        {sheets.length === 0 && !isPasted && (
          <div class="field">
            <label for="field-encoding">Encoding</label>
            <select
              id="field-encoding"
              value={options.encoding ?? preview.options.encoding ?? 'utf-8'}
              onChange={({ currentTarget }) => onChange({ ...options, encoding: currentTarget.value })}
            >
              {Object.entries(ENCODINGS).map(([value, label]) => (
                <option key={value} value={value}>
                  {label}
                </option>
              ))}
            </select>
            <small class="muted">Change it if letters look wrong</small>
          </div>
        )}
        {(columns.length > 1 || options.expect_column) && (
          <div class="field">
            <label for="field-expect_column">Expected redirects</label>
            <select
              id="field-expect_column"
              value={options.expect_column ?? ''}
              onChange={({ currentTarget }) => setExpectColumn(currentTarget.value)}
            >
              <option value="">None</option>
              {[...new Map(columns.map(({ value, name }) => [value, name]))].map(([value, name]) => (
                <option key={value} value={value}>
                  {name}
                </option>
              ))}
            </select>
            <small class="muted">The column with each URL's target</small>
          </div>
        )}
      </div>
    </section>
  );
}

function RowsTable({
  table,
  urlColumns,
  onToggle,
}: {
  table: PreviewTable;
  urlColumns: string[];
  onToggle(value: string): void;
}) {
  const { sheet, columns, rows } = table;
  const checkedColumns = columns.filter(({ value }) => urlColumns.includes(value));
  return (
    <div class="preview-rows">
      <p class="muted">
        Tick the URL columns
        {sheet !== undefined && (
          <>
            {' '}
            of <strong>{sheet}</strong>
          </>
        )}
        .
      </p>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: a scrollable region must be reachable by keyboard */}
      <div tabIndex={0}>
        <table>
          <thead>
            <tr>
              {columns.map((column) => (
                <th key={column.value} scope="col">
                  <Choice
                    label={column.name}
                    isChecked={checkedColumns.includes(column)}
                    isOnlyChoice={checkedColumns.length === 1}
                    onToggle={() => onToggle(column.value)}
                  />
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {rows.map((cells, rowIndex) => (
              <tr key={rowIndex}>
                {columns.map((column, index) => (
                  <td key={column.value} class={checkedColumns.includes(column) ? 'selected' : ''}>
                    {cells[index]}
                  </td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      </div>
    </div>
  );
}

/** A checkbox of a group in which at least one stays checked. */
function Choice(props: { label: string; isChecked: boolean; isOnlyChoice: boolean; onToggle(): void }) {
  const { label, isChecked, isOnlyChoice, onToggle } = props;
  const isRequired = isChecked && isOnlyChoice;
  return (
    <label title={isRequired ? 'Tick another one first' : undefined}>
      <input
        type="checkbox"
        checked={isChecked}
        onClick={(event) => (isRequired ? event.preventDefault() : onToggle())}
      />
      {label}
    </label>
  );
}

function toggleItem(items: readonly string[], item: string): string[] {
  return items.includes(item) ? items.filter((other) => other !== item) : [...new Set([...items, item])];
}
