import { type Options, parseSettings, type Settings } from '../../config/settings.js';
import { formatPath } from '../../file-sources/file-path.js';
import type { FileSource } from '../../file-sources/file-source.js';
import { getFileUrl, getUrlPaths, type Mount } from '../../file-sources/mounts.js';
import type { Run } from '../../model/run.js';
import { FileIndex } from '../../orphans/file-index.js';
import { getFileRole } from '../../orphans/file-roles.js';
import { type KeepListMatcher, readKeepList } from '../../orphans/keep-list.js';
import { addKeptFiles } from '../../orphans/kept-files.js';
import { ActionLog, type FileAction } from '../../orphans/quarantine/action-log.js';
import { resolveDestination } from '../../orphans/quarantine/destination.js';
import { FileMover } from '../../orphans/quarantine/file-mover.js';
import { describeLink, VerifiedMove } from '../../orphans/quarantine/verified-move.js';
import { UrlMatcher } from '../../orphans/url-matcher.js';
import { readCrawledUrls } from '../../storage/crawled-urls.js';
import { type ListedFile, readListing, readMounts } from '../../storage/files.js';
import type { LedgerDatabase } from '../../storage/ledger.js';
import { findLatestFinishedRun, QuarantineJournal, readSureOrphanPaths } from '../../storage/quarantine-journal.js';
import { readSites } from '../../storage/sites.js';
import { RunError, UsageError } from '../../util/errors.js';
import { formatCount } from '../../util/format.js';
import { openMountedSource } from '../mounted-source.js';
import { createSiteProbe, createSnapshot } from './site-probe.js';
import { inheritSettings, type QuarantineHooks, selectSourceUrl, withLockedLedger } from './stored-run.js';

/** The options of `linkledger quarantine` in camel case, with the caller's hooks. */
export type QuarantineOptions = Options<'quarantine'> & QuarantineHooks;

/** The result of `quarantine`. */
export interface QuarantineReport {
  /** The run whose orphans were used. */
  run: number;
  /** True without the option `yes`. */
  isDryRun: boolean;
  /** The real, absolute path of the option `to`. */
  destination: string;
  /** In path order. Files that an earlier call moved are omitted. */
  files: FileAction[];
}

interface QuarantineContext {
  db: LedgerDatabase;
  run: Run;
  settings: Settings;
  source: FileSource;
  mounts: Mount[];
  index: FileIndex;
  destination: string;
  journal: QuarantineJournal;
  mover: FileMover;
  actionLog: ActionLog;
  signal: AbortSignal;
  onNotice(message: string): void;
}

/** The sure orphans that are not in quarantine yet. */
interface Selection {
  movableFiles: ListedFile[];
  /** The paths that a keep list matches. */
  keptPaths: string[];
}

/**
 * Moves the sure orphans of the latest finished run in `outputDirectory` to `options.to`. Without `options.yes`, only
 * reports what it would move.
 *
 * @throws {UsageError} If an option is invalid, there is no such run, or the site serves the destination.
 * @throws {RunError} If the source or the site is unreachable. A second call resumes.
 */
export async function quarantineOrphans(
  outputDirectory: string,
  options: QuarantineOptions,
): Promise<QuarantineReport> {
  const { signal = new AbortController().signal, onNotice = () => {}, askPassword, ...commandOptions } = options;
  const givenSettings = parseSettings('quarantine', commandOptions);
  const { to, yes } = givenSettings;
  if (to === undefined) throw new UsageError('quarantine needs --to, a directory outside the document root.');
  return withLockedLedger(outputDirectory, async (db) => {
    const run = findLatestFinishedRun(db);
    const storedSource = run?.settings.files;
    if (run?.command !== 'orphans' || typeof storedSource !== 'string') {
      throw new UsageError(`${outputDirectory} holds no finished run of orphans with --files.`);
    }
    const settings = inheritSettings(
      givenSettings,
      commandOptions,
      run,
      yes ? ['proxy', 'header', 'cookies', 'loginUrl'] : ['proxy'],
    );
    const isKept = addKeptFiles(await readKeepLists(run, settings), outputDirectory);
    const sourceUrl = selectSourceUrl(storedSource, settings);
    const { source } = await openMountedSource(sourceUrl, settings, {}, { askPassword, onNotice });
    try {
      const mounts = readMounts(db, run.id);
      const { files } = readListing(db, run.id);
      const destination = await resolveDestination(source, to, mounts, files);
      const actionLog = new ActionLog();
      const journal = new QuarantineJournal(db, storedSource);
      const mover = new FileMover({ source, journal, actionLog, signal });
      const index = new FileIndex(files);
      const context = {
        db,
        run,
        settings,
        source,
        mounts,
        index,
        destination,
        journal,
        mover,
        actionLog,
        signal,
        onNotice,
      };
      const selection = await selectFiles(context, isKept);
      if (yes) await moveFiles(context, selection);
      else for (const { path } of selection.movableFiles) actionLog.record(path, 'planned');
      return { run: run.id, isDryRun: !yes, destination: formatPath(destination), files: actionLog.listActions() };
    } finally {
      source.close();
    }
  });
}

/** Reads `--keep-list`, and again the keep list of `run`, which may have been edited since. */
async function readKeepLists(run: Run, { keepList }: Pick<Settings, 'keepList'>): Promise<KeepListMatcher> {
  const isInGivenList = await readKeepList(keepList);
  const isInStoredList = await readKeepList(run.settings.keepList as string | undefined).catch((error: unknown) => {
    // A relative path cannot be read from another working directory, and --keep-list then replaces it.
    if (keepList === undefined) throw error;
    return isInGivenList;
  });
  return (path, sourceRoot) => isInGivenList(path, sourceRoot) || isInStoredList(path, sourceRoot);
}

async function selectFiles(context: QuarantineContext, isKept: KeepListMatcher): Promise<Selection> {
  const { db, run, source, mounts, index, journal, mover, actionLog } = context;
  const orphanPaths = readSureOrphanPaths(db, run.id);
  const neededReasons = journal.readNeededReasons(run.id);
  const quarantinedPaths = new Set((await mover.recoverMoves()).map(({ path }) => path));
  const candidates: ListedFile[] = [];
  const keptPaths: string[] = [];
  for (const file of index.files.values()) {
    const { path } = file;
    if (!orphanPaths.has(path)) continue;
    const isInKeepList = [path, ...getUrlPaths(mounts, path)].some((alias) => isKept(alias, source.root));
    const detail = isInKeepList ? 'The keep list names it.' : neededReasons.get(path);
    if (isInKeepList) keptPaths.push(path);
    if (detail === undefined) candidates.push(file);
    else if (!quarantinedPaths.has(path)) actionLog.record(path, 'skipped', { detail });
  }
  // A new file may have the path of one that is in quarantine.
  const movableFiles = await mover.selectUnchanged(candidates, run, quarantinedPaths);
  return { movableFiles, keptPaths };
}

/** Crawls the site for a baseline, moves the files that it still does not link to, and verifies the result. */
async function moveFiles(context: QuarantineContext, { movableFiles, keptPaths }: Selection): Promise<void> {
  const { db, run, settings, mounts, index, journal, actionLog, signal, onNotice } = context;
  const isResumed = journal.readOpenMoves().some(({ state, isVerified }) => state === 'quarantined' && !isVerified);
  const [site] = readSites(db, run.id);
  if (!site?.root || (movableFiles.length === 0 && !isResumed)) return;
  const urlMatcher = new UrlMatcher(index, mounts);
  const probe = await createSiteProbe({ rootUrl: site.root, settings, urlMatcher, signal });
  const storedUrls = createSnapshot(readCrawledUrls(db, run.id, site.id), site.root, urlMatcher).workingUrls;
  // A kept page needs the files that it links to. A kept script is not requested, because that would run it.
  const keptUrls = keptPaths.filter((path) => !getFileRole(path)).map((path) => getFileUrl(probe.origin, mounts, path));

  onNotice('Probing the site before any file is moved.');
  const { workingUrls, urlByPath } = await probe.crawlSite([...storedUrls, ...keptUrls]);
  if (workingUrls.size === 0 && !isResumed) {
    throw new RunError(`${site.root} does not work, so a move cannot be verified. No file was moved.`, {
      isFinal: true,
    });
  }
  const files = movableFiles.filter(({ path }) => {
    if (urlByPath.has(path)) actionLog.record(path, 'skipped', { detail: describeLink(urlByPath.get(path)) });
    return !urlByPath.has(path);
  });
  // An interrupted call may have broken a URL already, so what worked during the run is expected too.
  const expectedUrls = new Set([...workingUrls, ...(isResumed ? storedUrls : [])]);
  onNotice(`Moving ${formatCount(files.length, 'file')}.`);
  await new VerifiedMove({ ...context, fileByPath: index.files, probe }).moveAndVerify(files, expectedUrls);
}
