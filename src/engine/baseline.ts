import { existsSync, mkdirSync } from 'node:fs';
import { dirname } from 'node:path';
import { ensureAuditStored } from '../audit/audit.js';
import type { RunSettings } from '../config/settings.js';
import { readProblems } from '../exporters/problems/read-problems.js';
import {
  formatBaseline,
  formatBaselineEntry,
  listMatchingEntries,
  parseBaseline,
  parseBaselineEntry,
} from '../model/baseline.js';
import { splitFragment } from '../model/fragment.js';
import { getIssueConditions } from '../model/issue.js';
import { isProblemVerdict, type Problem } from '../model/problem.js';
import { isCrawl } from '../model/run.js';
import type { Summary } from '../model/summary.js';
import { storeBaselineEntries } from '../storage/baseline-entries.js';
import type { LedgerDatabase } from '../storage/ledger.js';
import { createQueryContext, type QueryContext } from '../storage/query.js';
import { ResultReader } from '../storage/result-reader.js';
import { readRun } from '../storage/runs.js';
import { SourceFiles } from '../storage/source-files.js';
import { writeFileAtomically } from '../util/atomic-write.js';
import { runSynchronously } from '../util/cooperative-task.js';
import { getErrorCode, RunError, UsageError } from '../util/errors.js';
import { formatCount, formatNumber } from '../util/format.js';
import { readLines } from '../util/text-file.js';
import { findMetConditions } from './fail-on.js';

type BaselineSettings = Pick<RunSettings, 'updateBaseline' | 'failOn'>;

const MAX_LISTED_ENTRIES = 20;

/** The `--baseline` of a run: known problems, which are reported but do not count for `--fail-on`. */
export class Baseline {
  readonly #path: string;
  readonly #entries: string[];
  readonly #settings: BaselineSettings;

  private constructor(path: string, entries: string[], settings: BaselineSettings) {
    this.#path = path;
    this.#entries = entries;
    this.#settings = settings;
  }

  /** @throws {UsageError} If the file is invalid, or is missing without `--update-baseline`. */
  static async load(path: string, settings: BaselineSettings): Promise<Baseline> {
    if (existsSync(path)) return new Baseline(path, parseBaseline(await readLines(path, '--baseline'), path), settings);
    if (settings.updateBaseline) return new Baseline(path, [], settings);
    throw new UsageError(`--baseline ${path} does not exist. Add --update-baseline to create it.`);
  }

  /** Stores the entries for the run's exporters. */
  store(db: LedgerDatabase, runId: number): void {
    storeBaselineEntries(db, runId, this.#entries);
  }

  /**
   * Compares a finished run with the baseline, and rewrites the file or reports its obsolete entries.
   *
   * @returns The `--fail-on` conditions that problems outside the baseline meet.
   */
  apply(db: LedgerDatabase, summary: Summary, onNotice: (message: string) => void): string[] {
    const context = createQueryContext(db, readRun(db, summary.run));
    // A run without an output directory has stored no audit.
    if (isCrawl(context.run)) runSynchronously(ensureAuditStored(context, 'finished'));
    const unmatchedEntries = new Set(this.#entries);
    const previousEntries = new Set(this.#entries);
    const currentEntries = new Set<string>();
    const metConditions = new Set(findMetConditions(['incomplete'], summary));
    let knownCount = 0;
    for (const problem of readProblems(context)) {
      const entries = listMatchingEntries(problem).filter((entry) => previousEntries.has(entry));
      for (const entry of entries) unmatchedEntries.delete(entry);
      currentEntries.add(entries.at(-1) ?? formatBaselineEntry(problem));
      if (problem.isKnown) knownCount++;
      else for (const condition of listConditions(problem)) metConditions.add(condition);
    }

    const obsoleteEntries: string[] = [];
    for (const entry of unmatchedEntries) {
      if (wasChecked(entry, context, summary)) obsoleteEntries.push(entry);
      else currentEntries.add(entry);
    }
    onNotice(
      this.#settings.updateBaseline
        ? this.#write(currentEntries, summary)
        : this.#describe(knownCount, obsoleteEntries),
    );
    return this.#settings.failOn.filter((condition) => metConditions.has(condition));
  }

  /** Returns the message for the user. */
  #write(entries: ReadonlySet<string>, { crawl }: Summary): string {
    if (crawl?.sites.every(({ gaps }) => gaps.some(({ kind }) => kind === 'start'))) {
      return `${this.#path} was not updated, because no start page could be crawled.`;
    }
    try {
      mkdirSync(dirname(this.#path), { recursive: true });
      writeFileAtomically(this.#path, formatBaseline(entries));
    } catch (error) {
      throw new RunError(`Cannot write --baseline ${this.#path} (${getErrorCode(error)}).`, { isFinal: true });
    }
    return `Wrote ${formatCount(entries.size, 'entry', 'entries')} to ${this.#path}.`;
  }

  #describe(knownCount: number, obsoleteEntries: readonly string[]): string {
    const headline = `${formatCount(knownCount, 'problem is', 'problems are')} in the baseline ${this.#path}.`;
    if (obsoleteEntries.length === 0) return headline;
    const omittedCount = obsoleteEntries.length - MAX_LISTED_ENTRIES;
    return [
      `${headline} ${formatCount(obsoleteEntries.length, 'entry no longer applies', 'entries no longer apply')}, which --update-baseline removes:`,
      ...obsoleteEntries.slice(0, MAX_LISTED_ENTRIES),
      ...(omittedCount > 0 ? [`and ${formatNumber(omittedCount)} more`] : []),
    ].join('\n  ');
  }
}

/** With a baseline, `new` means broken and not listed, whatever the previous run found. */
function listConditions({ condition, severity }: Problem): string[] {
  if (condition === 'broken') return [condition, 'new'];
  return isProblemVerdict(condition) || condition === 'orphans'
    ? [condition]
    : getIssueConditions({ issue: condition, severity });
}

/** Returns false if the run could not have found the problem of `entry`, because it skipped the page or the target. */
function wasChecked(entry: string, { run, getReader }: QueryContext, { crawl, orphans }: Summary): boolean {
  const { condition, page, subject } = parseBaselineEntry(entry);
  const getVerdict = (url: string) => getReader(ResultReader).getResult(url).verdict;
  if (condition === 'orphans') return orphans?.doubts.length === 0;
  if (['skipped', 'unverified'].includes(getVerdict(splitFragment(subject)[0]))) return false;
  if (run.command === 'scan') return getReader(SourceFiles).getPath(page) !== undefined || !existsSync(page);
  return crawl?.complete !== false || getVerdict(page) === 'ok';
}
