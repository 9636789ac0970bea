import { existsSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { type Difference, type DifferenceField, findDifferences } from '../audit/compare-crawls.js';
import { type Options, parseSettings } from '../config/settings.js';
import { getOutputOptions } from '../engine/write-outputs.js';
import { type CsvFormatter, createCsvFormatter } from '../exporters/csv-formatter.js';
import { readFileStart } from '../exporters/output-manifest.js';
import { translateWriteError } from '../exporters/output-writer.js';
import { StagingDirectory } from '../exporters/staging-directory.js';
import type { Hooks } from '../model/run.js';
import { CrawlSnapshot } from '../storage/crawl-snapshot.js';
import { isCorruptionError } from '../storage/ledger.js';
import { type CooperativeTask, runCooperatively } from '../util/cooperative-task.js';
import { UsageError } from '../util/errors.js';

export type CompareOptions = Options<'compare'> & Pick<Hooks, 'signal' | 'onNotice'>;

/** The result of comparing two crawls. */
export interface Comparison {
  /** The path of differences.csv. */
  file: string;
  /** The number of paths that only the second crawl has. */
  addedCount: number;
  /** The number of paths that only the first crawl has. */
  removedCount: number;
  /** The number of other rows, by field. */
  changeCounts: Partial<Record<DifferenceField, number>>;
}

const FILE_NAME = 'differences.csv';
const COLUMNS = ['path', 'field', 'before', 'after'];
/** `.` matches any delimiter. */
const HEADER = new RegExp(`^${COLUMNS.join('.')}\\r?\\n`);

/** Writes the differences between the last finished crawls in two directories. It changes neither ledger. */
export async function compareCrawls(
  beforeDirectory: string,
  afterDirectory: string,
  { signal, onNotice, ...commandOptions }: CompareOptions = {},
): Promise<Comparison> {
  const settings = parseSettings('compare', commandOptions);
  const outputDirectory = settings.out ?? afterDirectory;
  const file = join(outputDirectory, FILE_NAME);
  const staging = new StagingDirectory(outputDirectory);
  let before: CrawlSnapshot | undefined;
  let after: CrawlSnapshot | undefined;
  let differences: Generator<Difference[], void> | undefined;
  try {
    before = openCrawl(beforeDirectory, onNotice);
    after = openCrawl(afterDirectory, onNotice);
    if (existsSync(file) && !HEADER.test(readFileStart(file))) {
      throw new UsageError(`${file} is not an output of compare. Move it, or choose another directory with --out.`);
    }
    staging.open();
    const csv = createCsvFormatter(getOutputOptions(settings));
    differences = findDifferences(before, after);
    const counts = await runCooperatively(stageDifferences(differences, staging, csv), signal);
    await staging.finishFiles();
    renameSync(join(staging.path, FILE_NAME), file);
    return { file, ...counts };
  } catch (error) {
    if (!isCorruptionError(error)) throw translateWriteError(error, outputDirectory);
    throw new UsageError(`The ledger in ${beforeDirectory} or ${afterDirectory} is damaged. Crawl that site again.`);
  } finally {
    // After an abort, this closes the cursors, which would otherwise keep the ledgers open.
    differences?.return();
    staging.close();
    before?.close();
    after?.close();
  }
}

function openCrawl(directory: string, onNotice: CompareOptions['onNotice']): CrawlSnapshot {
  const crawl = new CrawlSnapshot(directory);
  if (!crawl.isComplete) onNotice?.(`The crawl in ${directory} is incomplete, so pages that it lacks may still exist.`);
  return crawl;
}

function* stageDifferences(
  differencesByPath: Iterable<Difference[]>,
  staging: StagingDirectory,
  csv: CsvFormatter,
): CooperativeTask<Omit<Comparison, 'file'>> {
  const counts: Omit<Comparison, 'file'> = { addedCount: 0, removedCount: 0, changeCounts: {} };
  staging.append(FILE_NAME, csv.formatHeader(COLUMNS));
  for (const differences of differencesByPath) {
    for (const { path, field, before, after } of differences) {
      staging.append(FILE_NAME, csv.formatLine([path, field, before, after]));
      if (field !== 'page') counts.changeCounts[field] = (counts.changeCounts[field] ?? 0) + 1;
      else if (before.startsWith('present')) counts.removedCount++;
      else counts.addedCount++;
    }
    yield;
  }
  return counts;
}
