import { type Options, parseSettings } from '../../config/settings.js';
import { formatPath } from '../../file-sources/file-path.js';
import { ActionLog, type FileAction } from '../../orphans/quarantine/action-log.js';
import { FileMover } from '../../orphans/quarantine/file-mover.js';
import { type Move, QuarantineJournal, readQuarantineSources } from '../../storage/quarantine-journal.js';
import { readRun } from '../../storage/runs.js';
import { UsageError } from '../../util/errors.js';
import { maskPasswords } from '../../util/redaction.js';
import { openMountedSource } from '../mounted-source.js';
import { inheritSettings, type QuarantineHooks, selectSourceUrl, withLockedLedger } from './stored-run.js';

/** The options of `linkledger restore` in camel case, with the caller's hooks. */
export type RestoreOptions = Options<'restore'> &
  QuarantineHooks & {
    /** The files or directories to restore, as orphans.csv shows them. Default: every file in quarantine. */
    paths?: readonly string[] | undefined;
  };

/**
 * Moves the files that were quarantined from `outputDirectory` back to their paths. Returns an action for each.
 *
 * @throws {UsageError} If an option is invalid, or an element of `options.paths` matches no file in quarantine.
 * @throws {RunError} If the source is unreachable. A second call resumes.
 */
export async function restoreFiles(outputDirectory: string, options: RestoreOptions = {}): Promise<FileAction[]> {
  const { signal = new AbortController().signal, onNotice, askPassword, paths = [], ...commandOptions } = options;
  const givenSettings = parseSettings('restore', commandOptions);
  const requestedPaths = new Set(paths.map((path) => path.replace(/^\.?\/|\/$/g, '')));
  const isRequested = (move: Move) =>
    paths.length === 0 || listAncestors(move).some((path) => requestedPaths.has(path));
  return withLockedLedger(outputDirectory, async (db) => {
    const journals = readQuarantineSources(db).map((source) => [source, new QuarantineJournal(db, source)] as const);
    const knownPaths = new Set(journals.flatMap(([, journal]) => journal.readOpenMoves().flatMap(listAncestors)));
    const unknownPath = [...requestedPaths].find((path) => !knownPaths.has(path));
    if (unknownPath !== undefined) {
      throw new UsageError(
        `No file in quarantine has the path "${maskPasswords(unknownPath)}". Write it as in orphans.csv.`,
      );
    }

    const actionLog = new ActionLog();
    for (const [storedSource, journal] of journals) {
      if (!journal.readOpenMoves().some(isRequested)) continue;
      const settings = inheritSettings(givenSettings, commandOptions, readRun(db), ['proxy']);
      const sourceUrl = selectSourceUrl(storedSource, settings);
      const { source } = await openMountedSource(sourceUrl, settings, {}, { askPassword, onNotice });
      try {
        const mover = new FileMover({ source, journal, actionLog, signal });
        const moves = (await mover.recoverMoves()).filter(isRequested);
        // Of several files that had one path, only the latest can return to it.
        const latestMoves = new Map(moves.toReversed().map((move) => [move.path, move]));
        await mover.restoreFiles([...latestMoves.values()]);
        for (const { path, destination } of moves.filter((move) => latestMoves.get(move.path) !== move)) {
          onNotice?.(`An earlier ${formatPath(path)} stays in quarantine, at ${formatPath(destination)}`);
        }
      } finally {
        source.close();
      }
    }
    return actionLog.listActions();
  });
}

/** Returns `a`, `a/b` and `a/b/c.png` for a move of `a/b/c.png`, in display form. */
function listAncestors({ path }: Move): string[] {
  const segments = formatPath(path).split('/');
  return segments.map((_, index) => segments.slice(0, index + 1).join('/'));
}
