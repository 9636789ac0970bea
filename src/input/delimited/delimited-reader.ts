import { UsageError } from '../../util/errors.js';
import { prepend } from '../../util/text-file.js';
import { MAX_SAMPLE_ROWS, type TableRecord } from '../table/table-record.js';
import type { ListRow, TextListOptions, UrlList } from '../url-list.js';
import { type DelimitedLayout, detectLayout, SINGLE_COLUMN } from './layout-detection.js';
import { hasContent, RecordParser, splitLines } from './record-parser.js';
import { convertRecord } from './row-repair.js';

const MAX_SAMPLE_CHARACTERS = 300_000;

/**
 * Reads CSV with any common delimiter, or text with one URL per line. Only a sample is read before it returns.
 *
 * @throws UsageError if `text` has no rows, or has an ambiguous layout.
 */
export async function readDelimitedText(text: AsyncIterable<string>, options: TextListOptions): Promise<UrlList> {
  const { name } = options;
  const lines = splitLines(text, name);
  const { bufferedLines, sampleLines, isComplete } = await readSample(lines);
  const layout = detectLayout({ ...options, lines: sampleLines, isComplete });
  const batches = readRows(prepend(bufferedLines, lines), layout, name);
  const firstBatch = await batches.next();
  if (firstBatch.done) throw new UsageError(`There are no rows to check in ${name}.`);
  return { columns: layout.columns, urlColumns: layout.urlColumns, batches: prepend(firstBatch.value, batches) };
}

/** The sample does not depend on chunk boundaries, so a file and a pipe get the same layout. */
async function readSample(lines: AsyncIterator<string[]>) {
  let bufferedLines: string[] = [];
  let lineCount = 0;
  let characterCount = 0;
  while (lineCount < MAX_SAMPLE_ROWS && characterCount < MAX_SAMPLE_CHARACTERS) {
    const line = bufferedLines[lineCount];
    if (line === undefined) {
      const next = await lines.next();
      if (next.done) return { bufferedLines, sampleLines: bufferedLines, isComplete: true };
      bufferedLines = bufferedLines.concat(next.value);
    } else {
      characterCount += line.length;
      lineCount++;
    }
  }
  return { bufferedLines, sampleLines: bufferedLines.slice(0, lineCount), isComplete: false };
}

async function* readRows(
  lineBatches: AsyncIterable<string[]>,
  layout: DelimitedLayout,
  name: string,
): AsyncGenerator<ListRow[]> {
  const parser = new RecordParser(layout.dialect, name);
  const isComment = ({ cells }: TableRecord) => layout.dialect === SINGLE_COLUMN && cells[0]?.startsWith('#');
  for await (const lines of lineBatches) {
    const rows: ListRow[] = [];
    for (const record of parser.parseLines(lines)) {
      if (record.line > layout.headerLine && hasContent(record) && !isComment(record))
        for (const row of convertRecord(record, layout)) rows.push(row);
    }
    if (rows.length > 0) yield rows;
  }
  parser.finish();
}
