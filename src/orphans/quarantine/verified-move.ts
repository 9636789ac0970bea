import { randomBytes } from 'node:crypto';
import { posix } from 'node:path';
import type { Run } from '../../model/run.js';
import type { ListedFile } from '../../storage/files.js';
import type { Move, QuarantineJournal } from '../../storage/quarantine-journal.js';
import { createServedError, listExposureUrls } from './destination.js';
import type { FileMover } from './file-mover.js';

/** The state of the site, from one crawl. */
export interface SiteSnapshot {
  /** The site's own URLs whose verdict is `ok`. */
  workingUrls: Set<string>;
  /** For each listed file that a crawled URL maps to, that URL. */
  urlByPath: Map<string, string>;
}

/** Requests to the live site. */
export interface SiteProbe {
  readonly origin: string;
  /** Crawls the site from its start page and from `seedUrls`. */
  crawlSite(seedUrls: Iterable<string>): Promise<SiteSnapshot>;
  /** Returns the `urls` whose verdict is `ok`. */
  selectWorkingUrls(urls: readonly string[]): Promise<string[]>;
}

export interface VerifiedMoveDependencies {
  run: Pick<Run, 'id' | 'startedAt'>;
  /** The real, absolute path of `--to`. */
  destination: string;
  /** The run's listing, by path. */
  fileByPath: ReadonlyMap<string, ListedFile>;
  mover: FileMover;
  journal: QuarantineJournal;
  probe: SiteProbe;
  signal: AbortSignal;
  onNotice(message: string): void;
}

/** If the site still differs after this many crawls, every file is restored. */
const MAX_VERIFICATION_ROUNDS = 4;
/** Each bisection step may break the site for a moment. */
const MAX_BISECTION_STEPS = 40;
const MAX_SAMPLED_URLS = 10;
/** A server may deny other types, such as backups, in every directory. */
const PUBLIC_FILE_TYPE = /\.(?:png|jpe?g|gif|pdf|html?|txt|css)$/i;

/** Moves files into quarantine, then probes the site and restores the files that it needs. */
export class VerifiedMove {
  readonly #dependencies: VerifiedMoveDependencies;
  /** A new directory for each invocation, so that no file in quarantine has the path of a later one. */
  readonly #batchDirectory: string;
  #remainingBisectionSteps = MAX_BISECTION_STEPS;

  constructor(dependencies: VerifiedMoveDependencies) {
    const timestamp = new Date().toISOString().replace(/[-:]|\.\d+/g, '');
    this.#dependencies = dependencies;
    this.#batchDirectory = posix.join(dependencies.destination, `${timestamp}-${randomBytes(2).toString('hex')}`);
  }

  /**
   * Moves `files`, and verifies them together with the moves of an interrupted invocation.
   *
   * @param expectedUrls - The URLs that must work afterwards.
   * @throws {UsageError} If the site serves the destination. No file is left there.
   */
  async moveAndVerify(files: readonly ListedFile[], expectedUrls: Set<string>): Promise<void> {
    const { mover, run, signal } = this.#dependencies;
    const remainingFiles = await this.#moveFirstFile(files);
    await mover.quarantineFiles(remainingFiles, run, this.#batchDirectory);
    try {
      await this.#verifyMoves(expectedUrls);
    } catch (error) {
      // The move itself may be the cause, as when it breaks the login page.
      if (!signal.aborted) await mover.restoreFiles(this.#readUnverifiedMoves());
      throw error;
    }
  }

  async #verifyMoves(expectedUrls: Set<string>): Promise<void> {
    const { journal, onNotice } = this.#dependencies;
    for (let round = 1; this.#readUnverifiedMoves().length > 0; round++) {
      onNotice('Probing the site without the moved files.');
      if (await this.#probeAndRepair(expectedUrls, round === MAX_VERIFICATION_ROUNDS)) break;
      if (round === MAX_VERIFICATION_ROUNDS) return;
    }
    journal.saveMoves(this.#readUnverifiedMoves().map((move) => ({ ...move, isVerified: 1 })));
  }

  #readUnverifiedMoves(): Move[] {
    const moves = this.#dependencies.journal.readOpenMoves();
    return moves.filter(({ state, isVerified }) => state === 'quarantined' && !isVerified);
  }

  /** Moves one file and requests it at the destination, which an alias may serve. Returns the files not yet tried. */
  async #moveFirstFile(files: readonly ListedFile[]): Promise<ListedFile[]> {
    const { mover, run, probe, destination } = this.#dependencies;
    // A moved symlink may dangle.
    const isOrdinary = ({ path, linkKind }: ListedFile) => !linkKind && PUBLIC_FILE_TYPE.test(path);
    const orderedFiles = files.toSorted((left, right) => Number(isOrdinary(right)) - Number(isOrdinary(left)));
    for (const [index, file] of orderedFiles.entries()) {
      const moves = await mover.quarantineFiles([file], run, this.#batchDirectory);
      if (moves.length === 0) continue;
      const workingUrls = await probe.selectWorkingUrls(
        listExposureUrls(probe.origin, this.#batchDirectory, file.path),
      );
      for (const url of workingUrls) {
        // A site that answers every URL also answers for a directory that does not exist.
        const controlUrl = url.replace(posix.basename(this.#batchDirectory), '$&-absent');
        if ((await probe.selectWorkingUrls([controlUrl])).length > 0) continue;
        await mover.restoreFiles(this.#readUnverifiedMoves());
        throw createServedError(destination, `the site served a file from it at ${url}`);
      }
      return orderedFiles.slice(index + 1);
    }
    return [];
  }

  /** Crawls the site, and restores files if it is broken. Returns true if it was not. */
  async #probeAndRepair(expectedUrls: Set<string>, isLastRound: boolean): Promise<boolean> {
    const { mover, probe, onNotice } = this.#dependencies;
    const { workingUrls, urlByPath } = await probe.crawlSite(expectedUrls);
    const moves = this.#readUnverifiedMoves();
    const linkedMoves = moves.filter(({ path }) => urlByPath.has(path));
    const brokenUrls = [...expectedUrls].filter((url) => !workingUrls.has(url));
    if (linkedMoves.length === 0 && brokenUrls.length === 0) return true;
    if (linkedMoves.length > 0 && !isLastRound) {
      for (const move of linkedMoves) await this.#restoreNeededFile(move, describeLink(urlByPath.get(move.path)));
      return false;
    }

    const [exampleUrl = urlByPath.get(linkedMoves[0]?.path ?? '')] = brokenUrls;
    onNotice(`${exampleUrl} does not work without the moved files, so they are being restored.`);
    await mover.restoreFiles(moves, `${exampleUrl} stopped working when it was moved with other files.`);
    if (isLastRound) return false;
    const repairedUrls = new Set(await probe.selectWorkingUrls(brokenUrls));
    for (const url of brokenUrls.filter((brokenUrl) => !repairedUrls.has(brokenUrl))) {
      onNotice(`${url} does not work with the files restored either.`);
    }
    // The cause of a URL that is still broken is unknown, so no file is moved again.
    if (repairedUrls.size < brokenUrls.length) return false;
    const restoredFiles = moves.flatMap(
      ({ path, state }) => (state === 'restored' && this.#dependencies.fileByPath.get(path)) || [],
    );
    await this.#moveHarmlessFiles(restoredFiles, brokenUrls.slice(0, MAX_SAMPLED_URLS));
    return false;
  }

  /** Finds by bisection the `files` without which `urls` still work, and leaves those in quarantine. */
  async #moveHarmlessFiles(files: readonly ListedFile[], urls: readonly string[]): Promise<void> {
    const { mover, run, probe } = this.#dependencies;
    const middleIndex = Math.ceil(files.length / 2);
    for (const half of [files.slice(0, middleIndex), files.slice(middleIndex)]) {
      if (half.length === 0 || this.#remainingBisectionSteps-- <= 0) continue;
      const moves = await mover.quarantineFiles(half, run, this.#batchDirectory);
      const workingUrls = await probe.selectWorkingUrls(urls);
      const brokenUrl = urls.find((url) => !workingUrls.includes(url));
      const [firstMove] = moves;
      if (brokenUrl === undefined || !firstMove) continue;
      if (half.length === 1) {
        await this.#restoreNeededFile(firstMove, `${brokenUrl} does not work without it.`);
      } else {
        await mover.restoreFiles(moves, `${brokenUrl} stopped working when it was moved with other files.`);
        await this.#moveHarmlessFiles(half, urls);
      }
    }
  }

  async #restoreNeededFile(move: Move, reason: string): Promise<void> {
    this.#dependencies.journal.markNeeded(move, reason);
    await this.#dependencies.mover.restoreFiles([move], reason);
  }
}

/** Returns the reason to keep a file that the crawl reached at `url`. */
export function describeLink(url: string | undefined): string {
  return `The site now links to it at ${url}`;
}
