import { closeSync, mkdirSync, openSync, statSync, writeFileSync } from 'node:fs';
import { basename, dirname, resolve } from 'node:path';
import { isOutputName } from '../exporters/exporters.js';
import { readFileStart } from '../exporters/output-manifest.js';
import type { HttpRequest, HttpResult } from '../model/http.js';
import { getErrorCode, UsageError } from '../util/errors.js';
import { maskSecrets } from '../util/redaction.js';

const LOG_PREFIX_PATTERN = /^\{"at":"\d{4}-\d\d-\d\dT[\d:.]{12}Z","(?:method":"[A-Z]+","url|message)":"/;
/** These may resolve to a regular file, which the shell's redirection chose. */
const STANDARD_STREAM_PATTERN = /^\/(?:dev\/(?:stdout|stderr|fd\/\d+)|proc\/self\/fd\/\d+)$/;

/** Throws UsageError if `logPath` is a file with other content than a request log, or a file that the run writes. */
export function assertLogPath(logPath: string, outputDirectory: string | undefined): void {
  const name = basename(logPath).toLowerCase();
  const isInOutputDirectory = outputDirectory !== undefined && resolve(dirname(logPath)) === resolve(outputDirectory);
  if (isInOutputDirectory && (isOutputName(name) || /^ledger\.(?:sqlite|lock)/.test(name))) {
    throw new UsageError(`--log ${logPath} has the name of one of the run's outputs. Choose another file name.`);
  }
  if (STANDARD_STREAM_PATTERN.test(logPath) || !hasOtherContent(logPath)) return;
  throw new UsageError(`--log ${logPath} exists and is not a linkledger log. Choose another file name.`);
}

function hasOtherContent(logPath: string): boolean {
  try {
    const stats = statSync(logPath, { throwIfNoEntry: false });
    return stats?.isFile() === true && stats.size > 0 && !LOG_PREFIX_PATTERN.test(readFileStart(logPath));
  } catch (error) {
    throw createOpenError(logPath, error);
  }
}

function createOpenError(logPath: string, cause: unknown): UsageError {
  return new UsageError(`--log cannot write to ${logPath} (${getErrorCode(cause)}).`, { cause });
}

/** The JSON Lines file of `--log`. Writes are synchronous and unbuffered, so the log of a killed run is complete. */
export class RequestLog {
  #fileDescriptor: number | undefined;
  readonly #onNotice: (message: string) => void;

  constructor(path: string, onNotice: (message: string) => void) {
    this.#onNotice = onNotice;
    try {
      mkdirSync(dirname(path), { recursive: true });
      this.#fileDescriptor = openSync(path, 'a');
    } catch (error) {
      throw createOpenError(path, error);
    }
  }

  logRequest({ method, url, hasSecretQuery }: HttpRequest, result: HttpResult): void {
    const resultFields =
      result.kind === 'response' ? { status: result.status } : { stage: result.stage, error: result.code };
    const loggedUrl = hasSecretQuery ? url.origin + url.pathname : url.href;
    this.#writeEntry({ method, url: loggedUrl, ...resultFields, time_ms: result.timeMs });
  }

  logMessage(message: string): void {
    this.#writeEntry({ message });
  }

  #writeEntry(entry: object): void {
    if (this.#fileDescriptor === undefined) return;
    const line = JSON.stringify({ at: new Date().toISOString(), ...entry }, maskStringValue);
    try {
      writeFileSync(this.#fileDescriptor, `${line}\n`);
    } catch (error) {
      this.close();
      this.#onNotice(`The log can no longer be written (${getErrorCode(error)}). The run continues without it.`);
    }
  }

  close(): void {
    if (this.#fileDescriptor !== undefined) closeSync(this.#fileDescriptor);
    this.#fileDescriptor = undefined;
  }
}

function maskStringValue(_key: string, value: unknown): unknown {
  return typeof value === 'string' ? maskSecrets(value) : value;
}
