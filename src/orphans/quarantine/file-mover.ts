import { posix } from 'node:path';
import pLimit from 'p-limit';
import { formatPath, getBasename, getDirname } from '../../file-sources/file-path.js';
import type { FileSource, WriteResult } from '../../file-sources/file-source.js';
import { toRootRelativePath } from '../../file-sources/mounts.js';
import type { ListedFile } from '../../storage/files.js';
import type { Move, QuarantineJournal } from '../../storage/quarantine-journal.js';
import type { ActionLog } from './action-log.js';
import { getQuarantinePath } from './destination.js';
import { SourceInspector } from './source-inspector.js';

export interface FileMoverDependencies {
  source: FileSource;
  journal: QuarantineJournal;
  actionLog: ActionLog;
  signal: AbortSignal;
}

/** The run that listed the files to move. */
interface ListingRun {
  id: number;
  startedAt: number;
}

/** The number of files in one journal transaction. */
const BATCH_SIZE = 50;
const REQUEST_CONCURRENCY = 4;

/** Moves files into and out of quarantine by renaming them. It journals each rename first, and never replaces a file. */
export class FileMover {
  readonly #source: FileSource;
  readonly #journal: QuarantineJournal;
  readonly #actionLog: ActionLog;
  readonly #signal: AbortSignal;
  readonly #inspector: SourceInspector;
  readonly #directoryResults = new Map<string, Promise<WriteResult>>();

  constructor({ source, journal, actionLog, signal }: FileMoverDependencies) {
    this.#source = source;
    this.#journal = journal;
    this.#actionLog = actionLog;
    this.#signal = signal;
    this.#inspector = new SourceInspector(source);
  }

  /** Determines where the file of each interrupted move is. Returns the moves that are still open, the latest first. */
  async recoverMoves(): Promise<Move[]> {
    await this.#locateFiles(this.#journal.readOpenMoves().filter(({ state }) => state !== 'quarantined'));
    return this.#journal.readOpenMoves();
  }

  /**
   * Returns the `files` that have not changed since `run` listed them, and records the others as skipped.
   *
   * @param quarantinedPaths - Paths that are expected to be absent, and are not recorded.
   */
  async selectUnchanged(
    files: readonly ListedFile[],
    run: ListingRun,
    quarantinedPaths?: ReadonlySet<string>,
  ): Promise<ListedFile[]> {
    const reasons = await this.#mapConcurrently(files, (file) => this.#inspector.describeChange(file, run.startedAt));
    return files.filter(({ path }, index) => {
      const detail = reasons[index];
      if (detail && !quarantinedPaths?.has(path)) this.#actionLog.record(path, 'skipped', { detail });
      return !detail;
    });
  }

  /** Moves the unchanged `files` into the absolute `batchDirectory`. Returns the moves that succeeded. */
  async quarantineFiles(files: readonly ListedFile[], run: ListingRun, batchDirectory: string): Promise<Move[]> {
    const completedMoves: Move[] = [];
    this.#inspector.clearCache();
    for (const batch of splitIntoBatches(files)) {
      const plannedMoves = (await this.selectUnchanged(batch, run)).map(({ path }) => ({
        path,
        destination: getQuarantinePath(batchDirectory, path),
      }));
      const moves = this.#journal.addMoves(run.id, plannedMoves);
      const errors = await this.#renameBatch(moves, 'quarantined');
      for (const move of moves) {
        const { path, destination, state } = move;
        if (state === 'quarantined') completedMoves.push(move);
        if (state === 'quarantined') this.#actionLog.record(path, 'moved', { destination });
        else this.#actionLog.record(path, 'failed', { detail: `It could not be moved: ${errors.get(move)}` });
      }
    }
    return completedMoves;
  }

  /** Moves the files of `moves` back, and updates each `state`. `detail` is recorded as the reason. */
  async restoreFiles(moves: readonly Move[], detail = ''): Promise<void> {
    this.#inspector.clearCache();
    for (const batch of splitIntoBatches(moves)) {
      const obstacles = await this.#mapConcurrently(batch, (move) => this.#findRestoreObstacle(move));
      const restorableMoves = batch.filter((_, index) => obstacles[index] === undefined);
      for (const move of restorableMoves) move.state = 'restoring';
      this.#journal.saveMoves(restorableMoves);
      const errors = await this.#renameBatch(restorableMoves, 'restored');
      for (const [index, move] of batch.entries()) {
        const { path, destination, state } = move;
        const failure = `It could not be restored from ${formatPath(destination)}: ${obstacles[index] ?? errors.get(move)}`;
        if (state === 'restored') this.#actionLog.record(path, 'restored', { detail });
        else this.#actionLog.record(path, 'failed', { destination, detail: failure });
      }
    }
  }

  /** `rename` checks for an existing file too, but an FTP server may refuse the command that it uses. */
  async #findRestoreObstacle({ path }: Move): Promise<string | undefined> {
    const entry = await this.#inspector.readEntry(path);
    if (entry === 'absent') return undefined;
    return entry === 'unknown' ? 'Its directory cannot be listed.' : 'Another file now has its path.';
  }

  /** Renames the files of the journaled `moves`, and stores their new states. Returns the error of each failed rename. */
  async #renameBatch(moves: readonly Move[], newState: 'quarantined' | 'restored'): Promise<Map<Move, string>> {
    const errors = new Map<Move, string>();
    await this.#mapConcurrently(moves, async (move) => {
      const quarantinePath = toRootRelativePath(this.#source, move.destination);
      const [path, newPath] = newState === 'restored' ? [quarantinePath, move.path] : [move.path, quarantinePath];
      const errorMessage =
        (await this.#ensureDirectory(getDirname(newPath))).errorMessage ??
        (await this.#source.rename(path, newPath)).errorMessage;
      if (errorMessage === undefined) move.state = newState;
      else errors.set(move, errorMessage);
    });
    this.#journal.saveMoves(moves);
    // A rename whose reply was lost is reported as an error.
    await this.#locateFiles([...errors.keys()]);
    return errors;
  }

  /** Sets the state of each of `moves` from where its file is. If that is unknown, the move stays open. */
  async #locateFiles(moves: readonly Move[]): Promise<void> {
    if (moves.length === 0) return;
    this.#inspector.clearCache();
    await this.#mapConcurrently(moves, async (move) => {
      const inQuarantine = await this.#inspector.readEntry(toRootRelativePath(this.#source, move.destination));
      if (typeof inQuarantine === 'object') move.state = 'quarantined';
      else if (inQuarantine === 'absent' && typeof (await this.#inspector.readEntry(move.path)) === 'object') {
        move.state = move.state === 'moving' ? 'cancelled' : 'restored';
      }
    });
    this.#journal.saveMoves(moves);
  }

  #ensureDirectory(directory: string): Promise<WriteResult> {
    const result = this.#directoryResults.get(directory) ?? this.#createDirectories(directory);
    this.#directoryResults.set(directory, result);
    return result;
  }

  async #createDirectories(directory: string): Promise<WriteResult> {
    const exists = async () => (await this.#source.resolveDirectory(directory)) !== undefined;
    if (directory === '' || getBasename(directory) === '..' || (await exists())) return {};
    const parentResult = await this.#ensureDirectory(getDirname(directory));
    if (parentResult.errorMessage !== undefined) return parentResult;
    const { errorMessage } = await this.#source.createDirectory(directory);
    if (errorMessage === undefined || (await exists())) return {};
    return {
      errorMessage: `${formatPath(posix.join(this.#source.root, directory))} cannot be created: ${errorMessage}`,
    };
  }

  /** After an error, waits for the calls in progress, so that no rename outlives this method. */
  async #mapConcurrently<Item, Value>(items: readonly Item[], map: (item: Item) => Promise<Value>): Promise<Value[]> {
    const limit = pLimit(REQUEST_CONCURRENCY);
    const calls = items.map((item) =>
      limit(() => {
        this.#signal.throwIfAborted();
        return map(item);
      }),
    );
    await Promise.allSettled(calls);
    return Promise.all(calls);
  }
}

function* splitIntoBatches<Item>(items: readonly Item[]): Generator<Item[]> {
  for (let start = 0; start < items.length; start += BATCH_SIZE) yield items.slice(start, start + BATCH_SIZE);
}
