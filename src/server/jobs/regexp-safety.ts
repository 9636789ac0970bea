// A pattern such as (a+)+$ can backtrack exponentially on one URL, and it runs on the thread that serves every client.
import { setFlagsFromString } from 'node:v8';
import type { Settings } from '../../config/settings.js';
import { HttpError } from '../http-error.js';

/** Makes V8 fall back to its linear-time engine on excessive backtracking, and enables the `l` flag that selects it. */
export function enableLinearRegExpEngine(): void {
  setFlagsFromString('--enable-experimental-regexp-engine');
  setFlagsFromString('--enable-experimental-regexp-engine-on-excessive-backtracks');
}

/** @throws {HttpError} 400 if the linear-time engine does not support a pattern of `include` or `exclude`. */
export function assertLinearPatterns({ include, exclude }: Pick<Settings, 'include' | 'exclude'>): void {
  for (const pattern of [...include, ...exclude]) {
    try {
      new RegExp(pattern, 'l');
    } catch {
      throw new HttpError(
        400,
        `The pattern ${pattern} could be too slow for a shared server. ` +
          'Write it without look-around, back-references or repetition counts above 16.',
      );
    }
  }
}
