import type { ListLayout } from './list.js';
import type { Verdict } from './result.js';
import type { RewriteRule } from './url-rewrite.js';

/** A command that creates a run. */
export type Command = 'check' | 'crawl' | 'files' | 'orphans' | 'scan';

/** The options of a run as the ledger stores them: keyed by library name, with secrets removed. */
export interface StoredSettings {
  extract?: { name: string; selector: string; attribute?: string }[];
  expectColumn?: string;
  rewrite?: RewriteRule[];
  [option: string]: unknown;
}

/** One execution of a command, which may take several attempts. Timestamps are Unix time in milliseconds. */
export interface Run {
  id: number;
  command: Command;
  /** The `RunTarget.label`. */
  target: string;
  state: 'unfinished' | 'finished' | 'abandoned';
  startedAt: number;
  finishedAt: number | null;
  /** The total duration of all attempts. */
  elapsedMs: number;
  settings: StoredSettings;
  /** The header row of the input list of `check`. */
  columns: string[];
  /** The index in `columns` of the first URL column. */
  urlColumn: number | null;
  /** Null unless the run is a check. A ledger of format 2 or earlier has none either. */
  listLayout: ListLayout | null;
}

/** Identifies a ledger: all of its runs have the same `command` and `target`. */
export interface RunTarget {
  command: Command;
  target: string;
  /** `target` with each local path reduced to its basename, because outputs are shared with other people. */
  label: string;
}

/** The progress of a run, counted in distinct URLs. */
export interface Progress {
  /** The number of URLs that have a result. */
  done: number;
  /** The number of known URLs. It grows during a crawl. */
  total: number;
  /** The number of URLs with each verdict, including `pending`. */
  verdicts: Record<Verdict, number>;
  /** The number of files listed so far. Present only in a run that has a file source. */
  files?: number | undefined;
}

/** Lets the caller observe and abort a run. If a callback throws or rejects, the run stops with that error. */
export interface Hooks {
  /** Aborts the run, which rejects with `signal.reason` and can be resumed. */
  signal?: AbortSignal | undefined;
  /** Called several times a second. */
  onProgress?: ((progress: Progress) => void) | undefined;
  /** Called with a status message that should be shown immediately, such as "Resuming run 2." */
  onNotice?: ((message: string) => void) | undefined;
}

/** Returns true for a run that stores pages and their links: one of `crawl`, `orphans` or `scan`. */
export function isCrawl({ command }: Pick<Run, 'command'>): boolean {
  return command === 'crawl' || command === 'orphans' || command === 'scan';
}

/** Returns the index of the input column named `id`, or -1. */
export function findIdColumnIndex({ columns }: Pick<Run, 'columns'>): number {
  return columns.findIndex((name) => name.trim().toLowerCase() === 'id');
}
