import { toFlagName } from '../../config/option.js';
import type { Settings } from '../../config/settings.js';
import { parseSource } from '../../file-sources/source-url.js';
import type { Run } from '../../model/run.js';
import { type LedgerDatabase, openLedger, readLedger } from '../../storage/ledger.js';
import { isLocked, lockOutputDirectory } from '../../storage/ledger-lock.js';
import { UsageError } from '../../util/errors.js';
import type { SourceHooks } from '../mounted-source.js';

/** The caller's hooks for `quarantine` and `restore`. */
export type QuarantineHooks = Omit<SourceHooks, 'onProgress'>;

/** The options of the `orphans` run that apply again, unless they are given. The ledger stores each in parsed form. */
const INHERITED_OPTIONS = [
  ...['ftpActive', 'ftpTls', 'knownHosts', 'keyFile', 'caFile', 'insecure', 'proxyList', 'dnsServer', 'allowPrivate'],
  ...['timeout', 'perHost', 'delay', 'accept', 'userAgent', 'obeyRobots', 'render', 'browser'],
  ...['include', 'exclude', 'ignoreDirs', 'ignoreTypes', 'pageTypes', 'maxVariants', 'excludeHashUrls'],
];

/**
 * Locks the output directory of a run, and calls `operation` with its ledger.
 *
 * @throws {UsageError} If `directory` has no ledger, or another process is writing to it.
 */
export async function withLockedLedger<Value>(
  directory: string,
  operation: (db: LedgerDatabase) => Promise<Value>,
): Promise<Value> {
  readLedger(directory).close();
  if (isLocked(directory)) throw new UsageError(`Another linkledger is writing to ${directory}. Wait for it.`);
  const unlock = lockOutputDirectory(directory);
  let db: LedgerDatabase | undefined;
  try {
    db = openLedger(directory);
    return await operation(db);
  } finally {
    db?.close();
    unlock();
  }
}

/**
 * Returns `settings` with the stored values of `run` for the options that `givenOptions` lacks.
 *
 * @param secretOptions - Options whose values the ledger does not store.
 * @throws {UsageError} If `run` used one of `secretOptions`, and `settings` lacks it.
 */
export function inheritSettings(
  settings: Settings,
  givenOptions: Record<string, unknown>,
  run: Run,
  secretOptions: readonly ('header' | 'proxy' | 'cookies' | 'loginUrl')[],
): Settings {
  for (const name of secretOptions) {
    if (!hasValue(run.settings[name]) || hasValue(settings[name])) continue;
    throw new UsageError(`Run ${run.id} used --${toFlagName(name)}, whose value is not stored. Give it again.`);
  }
  const names = INHERITED_OPTIONS.filter((name) => givenOptions[name] === undefined && name in run.settings);
  return { ...settings, ...Object.fromEntries(names.map((name) => [name, run.settings[name]])) };
}

/**
 * Returns the URL with which to open `storedSource`: `--files` if it is given, since that may add a password.
 *
 * @throws {UsageError} If `--files` is another source.
 */
export function selectSourceUrl(storedSource: string, { files }: Pick<Settings, 'files'>): string {
  if (files === undefined || parseSource(files).display === storedSource) return files ?? storedSource;
  throw new UsageError(`--files must be the source that was listed, ${storedSource}. It may only add a password.`);
}

function hasValue(setting: unknown): boolean {
  return Array.isArray(setting) ? setting.length > 0 : setting !== undefined;
}
