import { toRedirectsJson } from '../../storage/result-columns.js';
import type { ExportContext, OutputChunk } from '../exporters.js';
import { createResultsTable } from '../results-table.js';

/** Generates results.json: an array with one object for each row of results.csv. */
export function* exportResultsJson(context: ExportContext): Generator<OutputChunk> {
  let separator = '\n';
  yield ['results.json', '['];
  for (const json of serializeRows(context)) {
    yield ['results.json', separator + json];
    separator = ',\n';
  }
  yield ['results.json', '\n]\n'];
}

/** Generates results.jsonl: the same objects, one per line. */
export function* exportResultsJsonLines(context: ExportContext): Generator<OutputChunk> {
  yield ['results.jsonl', ''];
  for (const json of serializeRows(context)) yield ['results.jsonl', `${json}\n`];
}

// The JSON is built as text, because an object would reorder a key such as `2024` and drop `__proto__`.
function* serializeRows(context: ExportContext): Generator<string> {
  const { columns, rows } = createResultsTable(context, ({ redirects }) => toRedirectsJson(redirects));
  const keys = deduplicateNames(columns).map((name) => `${JSON.stringify(name)}:`);
  for (const [, values] of rows) yield `{${keys.map((key, index) => key + JSON.stringify(values[index] ?? null))}}`;
}

/** An input list may repeat a column name, but keys must be unique: the second `note` becomes `note_2`. */
function deduplicateNames(columns: string[]): string[] {
  const usedNames = new Set(columns);
  const lastNumbers = new Map<string, number>();
  return columns.map((name) => {
    let number = lastNumbers.get(name) ?? 0;
    do number++;
    while (number > 1 && usedNames.has(`${name}_${number}`));
    lastNumbers.set(name, number);
    return number === 1 ? name : `${name}_${number}`;
  });
}
