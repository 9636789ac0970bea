import { stat } from 'node:fs/promises';
import { DumpParser, type DumpRow } from '../../parsers/sql-dump/dump-parser.js';
import { UsageError } from '../../util/errors.js';
import { maskPasswords } from '../../util/redaction.js';
import { streamText } from '../../util/text-file.js';

/** What a dump file says about itself. */
export interface DumpFileInfo {
  readonly tableNames: ReadonlySet<string>;
  /** When it was made, in milliseconds since the Unix epoch. */
  readonly createdMs: number;
}

const MAX_VALUE_MIB = 64;
/** The parser looks for the end of a value each time that its pending text has doubled. */
const MAX_PENDING_LENGTH = 2 * MAX_VALUE_MIB * 2 ** 20;
const MAX_PREAMBLE_LENGTH = 4 * 2 ** 20;
const FORMAT_HINT =
  'Give the SQL text that mysqldump, mariadb-dump or pg_dump --format=plain writes, plain or gzipped.';

/**
 * Reads the start of each of `paths`, so that a wrong file is reported before the crawl.
 *
 * @throws UsageError if one is not a regular file that holds an SQL dump.
 */
export async function assertDumpFiles(paths: readonly string[]): Promise<void> {
  for (const path of paths) {
    const stats = await stat(path).catch(() => undefined);
    if (stats && !stats.isFile() && !stats.isDirectory()) {
      throw new UsageError(`${formatDumpName(path)} is not a regular file, and it must be read twice.`);
    }
    const parser = new DumpParser(() => {});
    let characterCount = 0;
    for await (const chunk of streamDump(path)) {
      parser.write(chunk);
      characterCount += chunk.length;
      if (parser.tableNames.size > 0 || characterCount > MAX_PREAMBLE_LENGTH) break;
    }
    parser.end();
    if (parser.tableNames.size === 0) {
      throw new UsageError(`${formatDumpName(path)} has no CREATE TABLE, INSERT or COPY statement. ${FORMAT_HINT}`);
    }
  }
}

/**
 * Streams the dump at `path`, and calls `onRow` for each row.
 *
 * @throws UsageError if the file cannot be read, is truncated, or has a value above the size limit.
 */
export async function readDumpFile(
  path: string,
  onRow: (row: DumpRow) => void,
  signal: AbortSignal,
): Promise<DumpFileInfo> {
  const parser = new DumpParser(onRow);
  for await (const chunk of streamDump(path)) {
    signal.throwIfAborted();
    parser.write(chunk);
    if (parser.pendingLength > MAX_PENDING_LENGTH) {
      throw new UsageError(`${formatDumpName(path)} has a value above the limit of ${MAX_VALUE_MIB} MiB.`);
    }
  }
  if (!parser.end()) {
    throw new UsageError(`${formatDumpName(path)} is truncated, so it may lack rows that use files. Make a new dump.`);
  }
  // Copying a file renews its modification time, and the comment has no time zone, so the earlier one is taken.
  const completedMs = Date.parse(parser.completionTime ?? '') || Number.POSITIVE_INFINITY;
  return { tableNames: parser.tableNames, createdMs: Math.min(completedMs, (await stat(path)).mtimeMs) };
}

/** A dump may hold binary values and several character sets, so its bytes are decoded value by value. */
function streamDump(path: string): AsyncGenerator<string> {
  const name = formatDumpName(path);
  return streamText(path, { name, encoding: 'x-user-defined', encodingHint: FORMAT_HINT, formatHint: FORMAT_HINT });
}

function formatDumpName(path: string): string {
  return `--db-dump ${maskPasswords(path)}`;
}
