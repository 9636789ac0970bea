export const MAX_COLUMNS = 1000;
/** The layout of a table is detected from this many rows. */
export const MAX_SAMPLE_ROWS = 1000;

/** One row of a tabular input, in any format, before its header and URL column are known. */
export interface TableRecord {
  /** The 1-based number of the line or row where the record starts. */
  line: number;
  cells: string[];
}

/** Returns true if `cell` is missing or contains only whitespace. */
export function isBlank(cell: string | undefined): boolean {
  return cell === undefined || cell.trim() === '';
}
