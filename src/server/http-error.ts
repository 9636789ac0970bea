import { homedir } from 'node:os';
import { join, sep } from 'node:path';
import { ListConflictError } from '../commands/load-list.js';
import { getErrorCode, RunError, UsageError } from '../util/errors.js';
import { maskPasswords } from '../util/redaction.js';
import { replaceFlagsWithFieldNames } from './jobs/job-options.js';
import type { ServerContext } from './server-context.js';

/** The part of an upload's path, relative to the output root, that precedes the client's own name for it. */
const UPLOAD_PREFIX_PATTERN = /\.uploads[/\\][\da-f]{32}-/g;

type ErrorStatus = 400 | 401 | 403 | 404 | 405 | 409 | 413 | 415 | 429 | 500 | 503;

export type ErrorContext = Pick<ServerContext, 'outputRoot' | 'logError'>;

/** An error response. It extends `UsageError` so that input readers rethrow it unchanged. */
export class HttpError extends UsageError {
  readonly status: ErrorStatus;
  /** The path of the request field that failed validation, such as `options.timeout`. */
  readonly field: string | undefined;

  constructor(status: ErrorStatus, message: string, field?: string) {
    super(message);
    this.field = field;
    this.status = status;
  }
}

/**
 * Converts `error` to the response for the client, with passwords and the server's paths removed.
 * An unexpected error becomes a generic 500, and only `logError` receives its stack trace.
 */
export function toHttpError(error: unknown, { outputRoot, logError }: ErrorContext): HttpError {
  if (error instanceof HttpError) return error;
  if (!(error instanceof UsageError || error instanceof RunError)) {
    logError(maskPasswords(`linkledger failed unexpectedly: ${error instanceof Error ? error.stack : error}`));
    return new HttpError(500, 'linkledger failed unexpectedly. The server has logged the cause.');
  }
  if (getErrorCode(error.cause) === 'SQLITE_BUSY') {
    return new HttpError(409, 'That job is running already. Wait for it, or pause it first.');
  }
  const message = formatClientMessage(error.message, outputRoot);
  if (error instanceof ListConflictError) return new HttpError(409, message);
  return new HttpError(error instanceof UsageError ? 400 : 503, message);
}

/** Removes passwords and the server's paths from `message`, and replaces its flags with API field names. */
export function formatClientMessage(message: string, outputRoot: string): string {
  return replaceFlagsWithFieldNames(
    maskPasswords(message)
      .replaceAll(outputRoot + sep, '')
      .replace(UPLOAD_PREFIX_PATTERN, '')
      .replaceAll(join(homedir(), '.ssh'), '~/.ssh'),
  );
}
