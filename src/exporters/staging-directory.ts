import fs from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { crc32 } from 'node:zlib';
import { getErrorCode } from '../util/errors.js';
import type { Fingerprint } from './output-manifest.js';

interface StagedFile {
  descriptor: number;
  buffer: Buffer;
  length: number;
  /** CRC-32 of the bytes written so far. */
  checksum: number;
}

const BUFFER_BYTES = 256 * 1024;
const MAX_BYTES_PER_CHARACTER = 3;
const STAGING_NAME_PATTERN = /^\.writing-(\d+)-[\da-f-]{36}$/;

/** The names of this process's staging directories. In a container, a killed process may have had the same PID. */
const activeNames = new Set<string>();

/** A hidden subdirectory in which files are written, to be moved into the output directory once all are complete. */
export class StagingDirectory {
  readonly #outputDirectory: string;
  readonly #name = `.writing-${process.pid}-${crypto.randomUUID()}`;
  readonly #files = new Map<string, StagedFile>();

  constructor(outputDirectory: string) {
    this.#outputDirectory = outputDirectory;
  }

  get path(): string {
    return join(this.#outputDirectory, this.#name);
  }

  /** Creates the staging directory, and removes those left by killed processes. */
  open(): void {
    activeNames.add(this.#name);
    fs.mkdirSync(this.path, { recursive: true });
    for (const name of fs.readdirSync(this.#outputDirectory).filter(isAbandoned)) this.#remove(name);
  }

  /** Appends `content` to the file `name`. Returns true if that wrote to disk, and false if only to a buffer. */
  append(name: string, content: string | Uint8Array): boolean {
    let file = this.#files.get(name);
    if (!file) {
      const descriptor = fs.openSync(join(this.path, name), 'w');
      file = { descriptor, buffer: Buffer.allocUnsafe(BUFFER_BYTES), length: 0, checksum: 0 };
      this.#files.set(name, file);
    }
    if (typeof content === 'string' && file.length + MAX_BYTES_PER_CHARACTER * content.length <= BUFFER_BYTES) {
      file.length += file.buffer.write(content, file.length);
      return false;
    }
    flushBuffer(file);
    writeBytes(file, typeof content === 'string' ? Buffer.from(content) : content);
    return true;
  }

  /** Returns the names of the open files, in the order in which they were created. */
  listFileNames(): string[] {
    return [...this.#files.keys()];
  }

  /** Flushes and closes the files, and returns their fingerprints in the order in which they were created. */
  async finishFiles(): Promise<(Fingerprint & { name: string })[]> {
    const fingerprints = [];
    for (const [name, file] of this.#files) {
      flushBuffer(file);
      // The run is about to be marked as finished, so its files must survive a power failure.
      await promisify(fs.fsync)(file.descriptor);
      const { size, mtimeMs } = fs.fstatSync(file.descriptor);
      fingerprints.push({ name, size, mtimeMs, checksum: file.checksum });
    }
    this.#closeFiles();
    return fingerprints;
  }

  /** Closes the files, and removes the staging directory with anything that is still in it. */
  close(): void {
    this.#closeFiles();
    activeNames.delete(this.#name);
    if (fs.existsSync(this.path)) this.#remove(this.#name);
  }

  #closeFiles(): void {
    for (const [name, { descriptor }] of this.#files) {
      this.#files.delete(name);
      fs.closeSync(descriptor);
    }
  }

  #remove(name: string): void {
    fs.rmSync(join(this.#outputDirectory, name), { recursive: true, force: true });
  }
}

function flushBuffer(file: StagedFile): void {
  writeBytes(file, file.buffer.subarray(0, file.length));
  file.length = 0;
}

function writeBytes(file: StagedFile, bytes: Uint8Array): void {
  // zlib resets the checksum when it gets the null pointer of an empty buffer.
  if (bytes.length === 0) return;
  fs.writeFileSync(file.descriptor, bytes);
  file.checksum = crc32(bytes, file.checksum);
}

function isAbandoned(name: string): boolean {
  const ownerPid = Number(STAGING_NAME_PATTERN.exec(name)?.[1]);
  if (!ownerPid) return false;
  if (ownerPid === process.pid) return !activeNames.has(name);
  try {
    // Signal 0 only tests whether the process exists.
    process.kill(ownerPid, 0);
    return false;
  } catch (error) {
    return getErrorCode(error) === 'ESRCH';
  }
}
