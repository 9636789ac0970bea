import { randomBytes } from 'node:crypto';
import { createWriteStream, existsSync, mkdirSync, readdirSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import type { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { getErrorCode, RunError } from '../util/errors.js';
import { toSafeFileName } from '../util/file-name.js';
import { HttpError } from './http-error.js';

/** A job's directory name never begins with a dot. */
const DIRECTORY_NAME = '.uploads';
const UNUSED_UPLOAD_LIFETIME_MS = 24 * 3_600_000;

/** Stores the files that clients upload. The id of one is its file name: 32 random hex digits, `-` and its own name. */
export class UploadStore {
  readonly directory: string;
  readonly #readUsedIds: () => Set<string>;
  readonly #createdIds = new Set<string>();

  /** @param readUsedIds Returns the ids that the options of any stored run name. */
  constructor(outputRoot: string, readUsedIds: () => Set<string>) {
    this.directory = join(outputRoot, DIRECTORY_NAME);
    this.#readUsedIds = readUsedIds;
  }

  /** Stores `content` in a file that only the server's user can read, and returns its id. Also deletes expired uploads. */
  async addUpload(name: string, content: Readable): Promise<string> {
    this.deleteUnusedUploads(this.#listIds().filter((id) => this.#isExpired(id)));
    const id = `${randomBytes(16).toString('hex')}-${toSafeFileName(name)}`;
    const path = join(this.directory, id);
    try {
      mkdirSync(this.directory, { recursive: true, mode: 0o700 });
      await pipeline(content, createWriteStream(path, { mode: 0o600 }));
    } catch (error) {
      if (existsSync(path)) rmSync(path);
      throw error instanceof HttpError ? error : new RunError(`The upload cannot be stored (${getErrorCode(error)}).`);
    }
    this.#createdIds.add(id);
    return id;
  }

  /**
   * Returns the path of upload `id`, which is only compared with existing file names.
   * @throws {HttpError} 400 at `field` if there is no such upload.
   */
  getPath(id: string, field: string): string {
    if (this.#listIds().includes(id)) return join(this.directory, id);
    throw new HttpError(400, 'The server does not have this file. Upload it again.', field);
  }

  /** Deletes those of `ids` that no stored run uses. */
  deleteUnusedUploads(ids: readonly string[]): void {
    if (ids.length === 0) return;
    const usedIds = this.#readUsedIds();
    for (const id of this.#listIds().filter((storedId) => ids.includes(storedId) && !usedIds.has(storedId))) {
      rmSync(join(this.directory, id), { force: true, maxRetries: 5 });
      this.#createdIds.delete(id);
    }
  }

  /** Deletes the uploads that this process received and no run uses. */
  close(): void {
    this.deleteUnusedUploads([...this.#createdIds]);
  }

  #listIds(): string[] {
    return existsSync(this.directory) ? readdirSync(this.directory) : [];
  }

  #isExpired(id: string): boolean {
    const modifiedAt = statSync(join(this.directory, id), { throwIfNoEntry: false })?.mtimeMs ?? 0;
    return Date.now() - modifiedAt > UNUSED_UPLOAD_LIFETIME_MS;
  }
}
