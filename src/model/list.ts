/** The structure of a check's input list beyond its header. The ledger stores it as JSON, so the keys are a format. */
export interface ListLayout {
  /** The indexes in `Run.columns` of the columns that are checked. */
  urlColumns: number[];
  /** True if an input row has more than one URL. */
  hasMultiUrlRows: boolean;
  workbook?: WorkbookLayout | undefined;
}

/** What results.xlsx needs to reproduce a workbook. Its `Run.columns` are `sheet`, then those of all its sheets. */
export interface WorkbookLayout {
  sheets: SheetLayout[];
  /** The names of the sheets that have cells but no URL column. */
  uncheckedSheets: string[];
  /** Indexed by `CellValue.format`. Each is a format code, or the id of a built-in format. */
  numberFormats: (string | number)[];
  /** True if date serial numbers count from 1904 instead of 1900. */
  isDate1904: boolean;
}

/** One checked sheet. */
export interface SheetLayout {
  name: string;
  /** For each column of the sheet, its index in `Run.columns`. */
  columnIndexes: number[];
  /** The indexes in `Run.columns` of the sheet's URL columns. */
  urlColumns: number[];
  /** The rows above the header. */
  titleRows: SheetRow[];
  /** Absent if the sheet has no header. */
  header?: SheetRow | undefined;
}

/** A row of a sheet, with cells in the sheet's column order. */
export interface SheetRow {
  /** The 1-based row number. */
  line: number;
  cells: string[];
  values?: CellValues | undefined;
}

/** The cells of a row that are more than plain text, by the 0-based index of the sheet's column. */
export type CellValues = Record<number, CellValue>;

/** What a cell has besides its text. */
export interface CellValue {
  /** The typed value, or the display text of a hyperlink. A date is its serial number. */
  value: string | number | boolean;
  /** An index into `WorkbookLayout.numberFormats`. */
  format?: number;
  hyperlink?: string;
}

/** Where a URL is in the input list. */
export interface UrlSource {
  /** The 1-based number of its row in a sheet, of its line in a text file, or of its item in JSON or a sitemap. */
  line: number;
  /** An index into `WorkbookLayout.sheets`; 0 if the list is not a workbook. */
  sheetIndex: number;
  /** An index into `Run.columns`. */
  columnIndex: number;
}

/** The start of a list, as `GET /api/uploads/{id}/preview` returns it. The keys are public. */
export interface ListPreview {
  /** The options that were guessed, and without which the list cannot be read. */
  options: { encoding?: string; url_column?: string[] };
  /** The names of all sheets of a workbook. */
  sheets: string[];
  /** One for each sheet that would be checked, or one for a list that is not a workbook. */
  tables: PreviewTable[];
  /** Why the list cannot be read with these options. */
  error?: string;
}

/** The first rows of a sheet or a text file. */
export interface PreviewTable {
  sheet?: string;
  /** `value` selects the column in `url_column`, and `checked` is true if its URLs would be checked. */
  columns: { name: string; value: string; checked: boolean }[];
  rows: string[][];
}
