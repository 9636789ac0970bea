import { crc32 } from 'node:zlib';
import { SaxesParser } from 'saxes';
import yauzl from 'yauzl';
import { getErrorMessage, UsageError } from '../../util/errors.js';
import { formatBytes } from '../../util/format.js';

/** The attributes of an XML element, by qualified name. */
export type Attributes = Record<string, string>;

/** Receives the events of an XML part. Element names have no namespace prefix. */
export interface XmlVisitor {
  onOpenTag?(name: string, attributes: Attributes): void;
  onText?(text: string): void;
  onCloseTag?(name: string): void;
}

/** The limit for the sum of the XML parts. */
const MAX_UNPACKED_BYTES = 2_000_000_000;
const MAX_ENTRY_COUNT = 50_000;
/** The XML parser buffers the text between two tags. */
const MAX_TEXT_BYTES = 16_000_000;
const LESS_THAN_SIGN = 0x3c;

/** The ZIP container of an .xlsx file. Every error is thrown as UsageError. */
export class WorkbookArchive {
  /** The name of the workbook in error messages. */
  readonly name: string;
  readonly #zipFile: yauzl.ZipFile;
  readonly #entryByPath = new Map<string, yauzl.Entry>();

  private constructor(zipFile: yauzl.ZipFile, name: string) {
    this.#zipFile = zipFile;
    this.name = name;
  }

  /** Opens a file path or the bytes of a file. The caller must call `close`. */
  static async open(source: string | Buffer, name: string): Promise<WorkbookArchive> {
    const options = { lazyEntries: true, autoClose: false };
    let archive: WorkbookArchive | undefined;
    try {
      const zipFile = await (typeof source === 'string'
        ? yauzl.openPromise(source, options)
        : yauzl.fromBufferPromise(source, options));
      archive = new WorkbookArchive(zipFile, name);
      await archive.#readEntries();
      return archive;
    } catch (error) {
      archive?.close();
      throw toReadError(error, name);
    }
  }

  /** Returns the unpacked size in bytes of the part at `path`, or undefined if there is no such part. */
  getPartSize(path: string): number | undefined {
    return this.#entryByPath.get(path.toLowerCase())?.uncompressedSize;
  }

  /** Streams the bytes of the part at `path`, and verifies its checksum at the end. */
  async *readPart(path: string): AsyncGenerator<Buffer> {
    try {
      const entry = this.#entryByPath.get(path.toLowerCase());
      if (!entry) throw new Error(`${path} is missing`);
      let checksum = 0;
      for await (const chunk of await this.#zipFile.openReadStreamPromise(entry)) {
        checksum = crc32(chunk, checksum);
        yield chunk;
      }
      if (checksum !== entry.crc32) throw new Error(`${path} has a wrong checksum`);
    } catch (error) {
      throw toReadError(error, this.name);
    }
  }

  /** Parses the part at `path` to its end. */
  async parsePart(path: string, visitor: XmlVisitor): Promise<void> {
    for await (const _ of this.parseChunks(this.readPart(path), visitor));
  }

  /**
   * Parses XML, and yields after each chunk so that the caller can take what `visitor` has collected.
   * @param isFragment True if `chunks` is not a whole document.
   */
  async *parseChunks(chunks: AsyncIterable<Buffer>, visitor: XmlVisitor, isFragment = false): AsyncGenerator<void> {
    const parser = new SaxesParser({ xmlns: false, position: false, fragment: isFragment });
    const getLocalName = (name: string) => name.slice(name.indexOf(':') + 1);
    parser.on('opentag', ({ name, attributes }) => visitor.onOpenTag?.(getLocalName(name), attributes));
    parser.on('closetag', ({ name }) => visitor.onCloseTag?.(getLocalName(name)));
    parser.on('text', (text) => visitor.onText?.(text));
    parser.on('cdata', (text) => visitor.onText?.(text));
    const decoder = new TextDecoder();
    let textByteCount = 0;
    try {
      for await (const chunk of chunks) {
        textByteCount = chunk.includes(LESS_THAN_SIGN) ? 0 : textByteCount + chunk.length;
        if (textByteCount > MAX_TEXT_BYTES) {
          throw new UsageError(`${this.name} has a cell over the limit of ${formatBytes(MAX_TEXT_BYTES)}.`);
        }
        parser.write(decoder.decode(chunk, { stream: true }));
        yield;
      }
      parser.close();
    } catch (error) {
      throw toReadError(error, this.name);
    }
  }

  close(): void {
    this.#zipFile.close();
  }

  async #readEntries(): Promise<void> {
    if (this.#zipFile.entryCount > MAX_ENTRY_COUNT) throw new Error(`it has more than ${MAX_ENTRY_COUNT} parts`);
    // yauzl fails a stream that exceeds its declared size, so the declared sizes can be trusted.
    let unpackedBytes = 0;
    for await (const entry of this.#zipFile.eachEntry()) {
      if (entry.isEncrypted()) throw createEncryptedError(this.name);
      this.#entryByPath.set(entry.fileName.toLowerCase(), entry);
      if (/\.(?:xml|rels)$/i.test(entry.fileName)) unpackedBytes += entry.uncompressedSize;
    }
    assertUnpackedSize(this.name, unpackedBytes, MAX_UNPACKED_BYTES);
  }
}

/** @throws UsageError that names `subject` if `byteCount` exceeds `maxBytes`. */
export function assertUnpackedSize(subject: string, byteCount: number, maxBytes: number): void {
  if (byteCount <= maxBytes) return;
  throw new UsageError(
    `${subject} unpacks to ${formatBytes(byteCount)}, over the limit of ${formatBytes(maxBytes)}. ` +
      'Split the workbook, or save its sheets as CSV.',
  );
}

/** Creates the error for a workbook that needs a password. */
export function createEncryptedError(name: string): UsageError {
  return new UsageError(`${name} is encrypted with a password. Save a copy without the password, and check that.`);
}

function toReadError(error: unknown, name: string): UsageError {
  if (error instanceof UsageError) return error;
  const cause = getErrorMessage(error).replace(/\..*is not a zip file.*|\.$/s, '');
  return new UsageError(`${name} is damaged or truncated (${cause}). Open it in a spreadsheet, and save it again.`);
}
