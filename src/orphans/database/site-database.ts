import { getDirname, joinPath, normalizeForComparison } from '../../file-sources/file-path.js';
import type { DumpRow } from '../../parsers/sql-dump/dump-parser.js';
import { WORDPRESS } from '../applications/application-table.js';
import type { Installations } from '../applications/installations.js';
import type { FileIndex } from '../file-index.js';
import { getFileRole } from '../file-roles.js';
import type { FileUsage } from '../file-usage.js';
import { readDumpFile } from './dump-file.js';
import { listDecodings, NameFinder, type NameMatchKind } from './name-finder.js';
import { type Attachment, type ContentValue, WordPressDatabase } from './wordpress-database.js';

const REASON_BY_KIND: Record<Exclude<NameMatchKind, 'path'>, string> = {
  name: 'Its name is',
  fragment: 'Its name without the extension, or the name of its directory, is',
};
/** The shortest text that holds a file name with an extension. */
const MIN_NAME_LENGTH = 3;

/** The site's database, as the files of `--db-dump` give it. Reading them marks the files that the rows refer to. */
export class SiteDatabase {
  readonly paths: readonly string[];
  readonly tableNames = new Set<string>();
  /** The listed files that a row names, including the rows of the media library. */
  readonly namedPaths = new Set<string>();
  /** Present if WordPress is installed. */
  readonly wordpress: WordPressDatabase | undefined;
  /** When the oldest dump was made, in milliseconds since the Unix epoch. */
  createdMs = Number.POSITIVE_INFINITY;
  /** The first file of the site's own code that was found to connect to a database server. */
  clientPath: string | undefined;
  readonly #index: FileIndex;
  readonly #installations: Installations;
  readonly #usage: FileUsage;
  readonly #pathsByAttachment = new Map<Attachment, string[]>();
  readonly #attachmentIdsByPath = new Map<string, number[]>();
  /** The row and the value that are being searched. */
  #location: { row: DumpRow; ownerId: number | undefined } | undefined;

  constructor(paths: readonly string[], index: FileIndex, installations: Installations, usage: FileUsage) {
    this.paths = paths;
    this.#index = index;
    this.#installations = installations;
    this.#usage = usage;
    const hasWordPress = installations.all.some(({ application }) => application === WORDPRESS);
    this.wordpress = hasWordPress ? new WordPressDatabase() : undefined;
  }

  /**
   * Reads the dumps. For WordPress it reads them twice: with the media library known from the first pass, no other
   * row needs to be retained.
   *
   * @throws UsageError if a dump cannot be read or is truncated.
   */
  async read(signal: AbortSignal): Promise<void> {
    const { wordpress } = this;
    if (wordpress) {
      for (const path of this.paths) await readDumpFile(path, (row) => wordpress.addRow(row), signal);
      this.#addAttachments([...wordpress.attachmentsById.values()].flat());
    }
    const nameFinder = this.#createNameFinder();
    for (const path of this.paths) {
      const { tableNames, createdMs } = await readDumpFile(path, (row) => this.#searchRow(row, nameFinder), signal);
      for (const name of tableNames) this.tableNames.add(name);
      this.createdMs = Math.min(this.createdMs, createdMs);
    }
  }

  /** Returns the files of the attachments that have the id `id`. */
  getAttachmentPaths(id: number): string[] {
    const attachments = this.wordpress?.attachmentsById.get(id) ?? [];
    return attachments.flatMap((attachment) => this.#pathsByAttachment.get(attachment) ?? []);
  }

  #addAttachments(attachments: readonly Attachment[]): void {
    for (const attachment of attachments) {
      const paths = this.#findAttachmentPaths(attachment);
      this.#pathsByAttachment.set(attachment, paths);
      this.#usage.addGroup(paths);
      for (const path of paths) {
        this.namedPaths.add(path);
        this.#attachmentIdsByPath.set(path, [...(this.#attachmentIdsByPath.get(path) ?? []), attachment.id]);
      }
    }
    for (const [path, ids] of this.#attachmentIdsByPath) {
      this.#usage.addNote(path, `It belongs to attachment ${ids.join(' and ')} of the media library.`);
    }
  }

  /** The upload directory is configurable, so the attached file is matched by the end of its path. */
  #findAttachmentPaths({ file, siblingNames }: Attachment): string[] {
    const suffix = normalizeForComparison(file).replace(/^(?:[a-z]+:|\/).*?\/((?:\d{4}\/\d\d\/)?[^/]+)$/, '$1');
    const suffixes = [
      suffix,
      ...siblingNames.map((name) => joinPath(getDirname(suffix), normalizeForComparison(name))),
    ];
    const paths = [...new Set(suffixes.flatMap((text) => this.#index.bySuffix.findPaths(text)))];
    const uploads = paths.filter((path) => this.#installations.files.get(path)?.kind === 'upload');
    const isUnclassified = (path: string) => !this.#installations.files.has(path);
    // A basename alone would also match the unrelated files of that name.
    return uploads.length > 0 && !suffix.includes('/') ? uploads : [...uploads, ...paths.filter(isUnclassified)];
  }

  #createNameFinder(): NameFinder {
    const nameFinder = new NameFinder(this.#index, (paths, kind) => this.#markNamedFiles(paths, kind));
    for (const path of this.#index.files.keys()) {
      if (this.#usage.isUsed(path) || this.#attachmentIdsByPath.has(path) || getFileRole(path)) continue;
      const { installation, kind } = this.#installations.files.get(path) ?? {};
      if (!installation && !this.#installations.isStrayBackup(path)) nameFinder.addFragments(path, '');
      else if (kind === 'upload' && installation?.application.hasNamedDirectories) {
        nameFinder.addFragments(path, joinPath(installation.root, installation.application.uploadDirectory));
      }
    }
    return nameFinder;
  }

  #searchRow(row: DumpRow, nameFinder: NameFinder): void {
    for (const { text, mayHoldIds, ownerId } of this.wordpress?.listContentValues(row) ?? listAllValues(row)) {
      if (text === '') continue;
      this.#location = { row, ownerId };
      for (const decoding of text.length < MIN_NAME_LENGTH ? [text] : listDecodings(text)) {
        nameFinder.search(decoding);
        if (!mayHoldIds) continue;
        for (const attachment of this.wordpress?.findAttachments(decoding, ownerId) ?? []) {
          const paths = this.#pathsByAttachment.get(attachment) ?? [];
          this.#usage.markPossiblyUsed(paths, () => `Its attachment id is ${this.#describeLocation()}`);
        }
      }
    }
  }

  #markNamedFiles(paths: readonly string[], kind: NameMatchKind): void {
    const ownerId = this.#location?.ownerId;
    for (const path of paths) {
      if (ownerId !== undefined && this.#attachmentIdsByPath.get(path)?.includes(ownerId)) continue;
      if (kind !== 'fragment') this.namedPaths.add(path);
      if (kind === 'path') this.#usage.markUsed(path);
      else this.#usage.markPossiblyUsed([path], () => `${REASON_BY_KIND[kind]} ${this.#describeLocation()}`);
    }
  }

  /** Only a numeric key is quoted, because any other value may be a secret. */
  #describeLocation(): string {
    const row = this.#location?.row;
    if (!row?.table.name) return 'in the database dump.';
    const [key, column = 'key'] = [row.getValue(0), row.table.columns[0]];
    return `in the database table ${row.table.name}${/^\d{1,12}$/.test(key) ? `, where ${column} is ${Number(key)}` : ''}.`;
  }
}

function listAllValues(row: DumpRow): ContentValue[] {
  return Array.from({ length: row.valueCount }, (_, index) => ({
    text: row.getValue(index),
    mayHoldIds: false,
    ownerId: undefined,
  }));
}
