import { join } from 'node:path';
import type { Format } from '../model/output-format.js';
import type { Command } from '../model/run.js';
import type { Summary } from '../model/summary.js';
import type { QueryContext } from '../storage/query.js';
import type { CooperativeTask } from '../util/cooperative-task.js';
import { getErrorCode, getErrorMessage, RunError } from '../util/errors.js';
import {
  type ExportContext,
  type ExportWriter,
  getExporters,
  type OutputOptions,
  selectExporters,
} from './exporters.js';
import { getRunKey, type ManifestEntry } from './output-manifest.js';
import { OwnedOutputs } from './owned-outputs.js';
import { StagingDirectory } from './staging-directory.js';

/** Exporters of the `beforeAudit` phase read neither the stored audit nor `Summary.crawl`. */
type ExportPhase = 'beforeAudit' | 'afterAudit';

const DISK_FULL_CODES = new Set(['ENOSPC', 'EDQUOT', 'SQLITE_FULL']);
const FILE_LOCKED_CODES = new Set(['EBUSY', 'EPERM', 'EACCES']);

/**
 * Runs the exporters of one run into a staging directory, then moves their files into the output directory together.
 * Call `open`, `stageFiles` for each phase, `commit`, and in every case `close`.
 */
export class OutputWriter {
  readonly #directory: string;
  readonly #command: Command;
  readonly #options: OutputOptions;
  readonly #writersByPhase: Record<ExportPhase, ExportWriter[]>;
  readonly #staging: StagingDirectory;

  private constructor(
    directory: string,
    command: Command,
    options: OutputOptions,
    writersByPhase: Record<ExportPhase, ExportWriter[]>,
  ) {
    this.#directory = directory;
    this.#command = command;
    this.#options = options;
    this.#writersByPhase = writersByPhase;
    this.#staging = new StagingDirectory(directory);
  }

  /** Imports the exporters that `command` and `options.formats` select. */
  static async create(directory: string, command: Command, options: OutputOptions): Promise<OutputWriter> {
    const { formats, isOutage } = options;
    const exporters = selectExporters(command, formats).filter(({ reportsOutage }) => reportsOutage || !isOutage);
    const loadWriters = (selected: typeof exporters) => Promise.all(selected.map(({ load }) => load()));
    return new OutputWriter(directory, command, options, {
      beforeAudit: await loadWriters(exporters.filter(({ precedesAudit }) => precedesAudit)),
      afterAudit: await loadWriters(exporters.filter(({ precedesAudit }) => !precedesAudit)),
    });
  }

  open(): void {
    this.#staging.open();
  }

  /** Writes the files of one phase to the staging directory. */
  *stageFiles(
    phase: ExportPhase,
    queryContext: QueryContext & Pick<ExportContext, 'csvWorker'>,
    summary: Summary,
  ): CooperativeTask<void> {
    const staging = this.#staging;
    const context: ExportContext = {
      ...queryContext,
      options: this.#options,
      summary,
      listWrittenFiles: () => staging.listFileNames(),
    };
    for (const write of this.#writersByPhase[phase]) {
      for (const chunk of write(context)) {
        // Most chunks are only appended to a buffer, which costs less than the clock reading that a yield causes.
        if (!chunk || staging.append(chunk[0], chunk[1])) yield;
      }
    }
  }

  /** Moves the staged files into the output directory, deletes stale outputs, and returns the new files' paths. */
  async commit(summary: Summary): Promise<string[]> {
    const runKey = getRunKey(summary);
    const entries = (await this.#staging.finishFiles()).map((fingerprint) => ({ ...fingerprint, runKey }));
    const isStale = (entry: ManifestEntry) => this.#isStale(entry, runKey);
    new OwnedOutputs(this.#directory).replaceFiles(this.#staging.path, entries, isStale, this.#options.onNotice);
    return entries.map(({ name }) => join(this.#directory, name));
  }

  close(): void {
    this.#staging.close();
  }

  /** An output of the same finished run in another format is not stale. An outage keeps the last good run's outputs. */
  #isStale({ name, runKey }: ManifestEntry, currentRunKey: string | null): boolean {
    if (!this.#options.isOutage) return runKey === null || runKey !== currentRunKey;
    return getExporters(this.#command).some(
      ({ fileNames, reportsOutage }) => reportsOutage && fileNames.includes(name),
    );
  }
}

/** Throws UsageError if an output would replace a file in `directory` that linkledger did not write. */
export function assertOutputsReplaceable(directory: string, command: Command, formats: readonly Format[]): void {
  new OwnedOutputs(directory).assertReplaceable(
    selectExporters(command, formats).flatMap(({ fileNames }) => fileNames),
  );
}

/** Converts a file system error to a RunError that states the remedy. Returns any other error unchanged. */
export function translateWriteError(error: unknown, directory: string): unknown {
  if (!(error instanceof Error)) return error;
  const code = getErrorCode(error);
  const wrapError = (message: string) =>
    new RunError(`${message} Every result is safe in the ledger.`, { cause: error });
  if (DISK_FULL_CODES.has(code)) {
    return wrapError(`Cannot write the outputs in ${directory}: the disk is full. Free some space.`);
  }
  if (FILE_LOCKED_CODES.has(code) && 'dest' in error) {
    return wrapError(`Cannot replace ${error.dest}: it is protected, or open in a program such as Excel. Close it.`);
  }
  if ('syscall' in error || code.startsWith('SQLITE_IOERR')) {
    return wrapError(`Cannot write the outputs in ${directory}: ${getErrorMessage(error)}.`);
  }
  return error;
}
