import { statSync } from 'node:fs';
import { UsageError } from '../../util/errors.js';
import { maskPasswords } from '../../util/redaction.js';
import { streamText } from '../../util/text-file.js';
import { type LoggedRequest, LogLineParser } from './line-parser.js';

/** The requests in one chunk of a log. */
export interface LogBatch {
  requests: LoggedRequest[];
  /** The number of lines in no known format. Those that contain a request are also in `requests`, without a status. */
  unreadableLineCount: number;
}

/** Servers reject request lines and headers far below this, so a longer line is not a request. */
const MAX_LINE_LENGTH = 2 ** 17;
/** Truncating a log that is open for writing leaves NUL bytes before the next line. */
const LINE_SEPARATOR = /[\r\n\0]+/;
const FORMAT_HINT = 'Give a common, combined, W3C or JSON-lines access log, plain or gzipped.';

/**
 * Streams the requests of the access log at `path`, in constant memory.
 *
 * @throws {UsageError} If the file cannot be read, or has no readable line.
 */
export async function* readAccessLog(path: string): AsyncGenerator<LogBatch> {
  const name = `--access-log ${maskPasswords(path)}`;
  const parser = new LogLineParser();
  let hasReadableLine = false;
  for await (const lines of streamLines(path, name)) {
    const batch: LogBatch = { requests: [], unreadableLineCount: 0 };
    for (const line of lines) {
      const request = line.length > MAX_LINE_LENGTH ? undefined : parser.parseLine(line);
      if (request === 'ignored') continue;
      if (request) batch.requests.push(request);
      if (request?.status === undefined) batch.unreadableLineCount++;
      else hasReadableLine = true;
    }
    yield batch;
  }
  if (!hasReadableLine) throw new UsageError(`${name} has no readable request line. ${FORMAT_HINT}`);
}

/**
 * Reads each log up to its first readable line, so that a wrong file is reported before the crawl. A pipe is skipped,
 * because it can be read only once.
 *
 * @throws {UsageError} As `readAccessLog` does.
 */
export async function validateAccessLogs(paths: readonly string[], signal: AbortSignal): Promise<void> {
  for (const path of paths.filter((candidate) => !isPipe(candidate))) {
    for await (const { requests } of readAccessLog(path)) {
      signal.throwIfAborted();
      if (requests.some(({ status }) => status !== undefined)) break;
    }
  }
}

function isPipe(path: string): boolean {
  try {
    const stats = statSync(path);
    return stats.isFIFO() || stats.isSocket();
  } catch {
    // `readAccessLog` reports the error.
    return false;
  }
}

async function* streamLines(path: string, name: string): AsyncGenerator<string[]> {
  // A log may mix encodings, and `x-user-defined` preserves every byte.
  const options = { name, encoding: 'x-user-defined', encodingHint: FORMAT_HINT, formatHint: FORMAT_HINT };
  let partialLine = '';
  for await (const chunk of streamText(path, options)) {
    const lines = (partialLine + chunk).split(LINE_SEPARATOR);
    partialLine = (lines.pop() ?? '').slice(0, MAX_LINE_LENGTH + 1);
    yield lines;
  }
  yield [partialLine];
}
