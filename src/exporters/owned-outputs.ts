import fs from 'node:fs';
import { join, parse } from 'node:path';
import { UsageError } from '../util/errors.js';
import { detectOutputs } from './output-detection.js';
import {
  MANIFEST_FILE,
  type ManifestEntry,
  matchesFingerprint,
  readManifest,
  writeManifest,
} from './output-manifest.js';

/** The files that linkledger wrote in one directory. Only these may be replaced or deleted. */
export class OwnedOutputs {
  readonly #directory: string;
  /** The outputs whose content is still as it was written, by name. */
  readonly #unmodified = new Map<string, ManifestEntry>();
  /** The outputs that another program has changed since, by name. */
  readonly #modified = new Map<string, ManifestEntry>();

  constructor(directory: string) {
    this.#directory = directory;
    if (!fs.existsSync(directory)) return;
    // After an interrupted `replaceFiles`, a name has two entries.
    for (const entry of readManifest(directory) ?? detectOutputs(directory)) {
      const path = join(directory, entry.name);
      const stats = fs.lstatSync(path, { throwIfNoEntry: false });
      if (!stats?.isFile()) continue;
      (matchesFingerprint(path, stats, entry) ? this.#unmodified : this.#modified).set(entry.name, entry);
    }
    for (const name of this.#unmodified.keys()) this.#modified.delete(name);
  }

  /** Whether a later run may delete the file `name`. */
  isUnmodifiedOutput(name: string): boolean {
    return this.#unmodified.has(name);
  }

  /** Throws UsageError if one of `names` exists in the directory and linkledger did not write it. */
  assertReplaceable(names: readonly string[]): void {
    const foreignNames = names.filter(
      (name) => !this.#unmodified.has(name) && !this.#modified.has(name) && this.#hasFile(name),
    );
    if (foreignNames.length === 0) return;
    throw new UsageError(
      `The outputs would replace ${foreignNames.join(', ')} in ${this.#directory}, which linkledger did not write. ` +
        `Move ${foreignNames.length === 1 ? 'it' : 'them'}, or choose another directory with --out.`,
    );
  }

  /**
   * Moves the files of `entries` from `stagingDirectory` into the directory, in order, and deletes the other outputs
   * for which `isStale` is true. A modified output is copied first, and `onNotice` gets the copy's name.
   */
  replaceFiles(
    stagingDirectory: string,
    entries: ManifestEntry[],
    isStale: (entry: ManifestEntry) => boolean,
    onNotice?: (message: string) => void,
  ): void {
    const directory = this.#directory;
    const names = entries.map(({ name }) => name);
    this.assertReplaceable(names);
    const oldEntries = [...this.#unmodified.values(), ...this.#modified.values()];
    // Listing both versions first keeps every file owned if the process is killed between two renames.
    writeManifest(directory, stagingDirectory, [...oldEntries, ...entries]);
    const otherEntries = oldEntries.filter(({ name }) => !names.includes(name));
    for (const { name } of otherEntries.filter(isStale)) {
      if (this.#unmodified.has(name)) fs.rmSync(join(directory, name), { force: true });
    }
    for (const name of names) {
      const path = join(directory, name);
      const backupPath = this.#modified.has(name) ? this.#copyToBackup(name) : undefined;
      try {
        fs.renameSync(join(stagingDirectory, name), path);
      } catch (error) {
        if (backupPath) fs.rmSync(backupPath);
        throw error;
      }
      if (backupPath) onNotice?.(`${path} was modified after linkledger wrote it. That version is now ${backupPath}.`);
    }
    writeManifest(directory, stagingDirectory, [...otherEntries.filter((entry) => !isStale(entry)), ...entries]);
  }

  /** Deletes the unmodified outputs and the manifest. */
  removeFiles(): void {
    for (const name of [...this.#unmodified.keys(), MANIFEST_FILE]) {
      fs.rmSync(join(this.#directory, name), { force: true, maxRetries: 5 });
    }
  }

  #copyToBackup(fileName: string): string {
    const { name, ext } = parse(fileName);
    for (let suffix = 1; ; suffix++) {
      const backupName = `${name}.modified-${suffix}${ext}`;
      if (this.#hasFile(backupName)) continue;
      fs.copyFileSync(join(this.#directory, fileName), join(this.#directory, backupName), fs.constants.COPYFILE_EXCL);
      return join(this.#directory, backupName);
    }
  }

  #hasFile(name: string): boolean {
    return fs.lstatSync(join(this.#directory, name), { throwIfNoEntry: false }) !== undefined;
  }
}

/** Deletes the outputs that linkledger wrote in `directory`, and no other file. */
export function removeOwnedOutputs(directory: string): void {
  new OwnedOutputs(directory).removeFiles();
}
