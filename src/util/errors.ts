/**
 * An option or the input is invalid, so the run cannot start as requested. The command line exits with 2.
 *
 * The message refers to an option only by its flag (`--per-host`, `--no-external`), so that another interface, such as
 * the HTTP API, can substitute its own spelling.
 */
export class UsageError extends Error {
  override readonly name = 'UsageError';
}

/**
 * The run cannot continue for a reason that is not a result of any URL, such as a full disk or a lost network. It can
 * be resumed unless `isFinal` is true. The command line exits with 3.
 */
export class RunError extends Error {
  override readonly name = 'RunError';
  /** True if there is no unfinished run to resume. */
  readonly isFinal: boolean;

  constructor(message: string, { isFinal = false, ...options }: ErrorOptions & { isFinal?: boolean } = {}) {
    super(message, options);
    this.isFinal = isFinal;
  }
}

/** Returns `error.code`, such as `ENOENT`, or an empty string if there is none. */
export function getErrorCode(error: unknown): string {
  return error instanceof Error && 'code' in error ? String(error.code ?? '') : '';
}

/** Returns the message of any thrown value. */
export function getErrorMessage(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** Creates an error whose `code` and `message` are both `code`. */
export function createCodedError(code: string): Error {
  return Object.assign(new Error(code), { code });
}

/** A defect for which browsers reject a response. `UNSUPPORTED_CODING` is a content coding that linkledger lacks. */
export type ProtocolError =
  | 'CONFLICTING_LOCATION'
  | 'CONFLICTING_CONTENT_LENGTH'
  | 'CONFLICTING_CONTENT_DISPOSITION'
  | 'NUL_IN_HEADER'
  | 'INVALID_CHUNKED_ENCODING'
  | 'CONTENT_DECODING_FAILED'
  | 'UNSUPPORTED_CODING';
