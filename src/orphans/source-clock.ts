import type { FileSource } from '../file-sources/file-source.js';
import type { ListedFile } from '../storage/files.js';

const SECOND_MS = 1000;
const MINUTE_MS = 60_000;
const HOUR_MS = 3_600_000;
const DAY_MS = 86_400_000;
/** Every UTC offset is a multiple of 15 minutes. */
const OFFSET_STEP_MS = 15 * MINUTE_MS;

/** Bounds of a server's local time minus UTC. */
interface OffsetRange {
  readonly minMs: number;
  readonly maxMs: number;
}

const UTC: OffsetRange = { minMs: 0, maxMs: 0 };
const ANY_OFFSET: OffsetRange = { minMs: -12 * HOUR_MS, maxMs: 14 * HOUR_MS };

/** A file's time as the source reports it, and as the web server's Last-Modified header does. */
export interface TimeSample {
  readonly path: string;
  readonly modifiedMs: number;
  readonly lastModifiedMs: number;
}

export type ChangeStatus = 'changed' | 'unchanged' | 'unknown';

/**
 * Compares a source's modification times with UTC instants. An FTP server may report them in any time zone, and LIST
 * truncates them to the minute or the day. The offset is measured from files that the web server also dated.
 */
export class SourceClock {
  readonly #source: FileSource;
  readonly #samples: readonly TimeSample[];
  readonly #startedAt: number;
  readonly #listingOffset: OffsetRange;
  /** The offset of `readModifiedTime`, which may differ from the listing's; undefined if it cannot be measured. */
  #exactOffset: Promise<OffsetRange | undefined> | undefined;

  constructor(source: FileSource, samples: readonly TimeSample[], startedAt: number) {
    this.#source = source;
    this.#samples = samples.toSorted((left, right) => right.lastModifiedMs - left.lastModifiedMs);
    this.#startedAt = startedAt;
    const isFtp = source.location.kind === 'ftp' || source.location.kind === 'ftps';
    const timedSamples = isFtp ? this.#samples.filter(({ modifiedMs }) => this.#getPrecision(modifiedMs) < DAY_MS) : [];
    this.#listingOffset = this.#measureOffset(timedSamples) ?? (source.hasLocalTimes?.() ? ANY_OFFSET : UTC);
  }

  /** Returns true if the listed file may be newer than the copy that the web server dated `lastModifiedMs`. */
  isNewerThanResponse({ modifiedMs, lastModifiedMs }: TimeSample): boolean {
    const { minMs, maxMs } = this.#listingOffset;
    const offsetMs = this.#listingOffset === ANY_OFFSET ? minMs : (minMs + maxMs) / 2;
    // LIST gives only the day of a file that is months old, for which hours do not matter.
    const utcMs = this.#getPrecision(modifiedMs) === DAY_MS ? modifiedMs : modifiedMs - offsetMs;
    return utcMs >= lastModifiedMs + SECOND_MS;
  }

  /** Returns whether the listing shows that a file changed after the run started. */
  getListedStatus(modifiedMs: number): ChangeStatus {
    return this.#compareWithStart(modifiedMs, this.#getPrecision(modifiedMs), this.#listingOffset);
  }

  /** Asks the server for the exact time of a file whose listed status is `unknown`. */
  async fetchExactStatus(file: ListedFile): Promise<ChangeStatus> {
    this.#exactOffset ??= this.#measureExactOffset(file);
    const offset = await this.#exactOffset;
    const exactMs = offset && (await this.#source.readModifiedTime?.(file.path));
    return offset && exactMs !== undefined ? this.#compareWithStart(exactMs, 0, offset) : 'unknown';
  }

  async #measureExactOffset(file: ListedFile): Promise<OffsetRange | undefined> {
    const [sample] = this.#samples;
    const exactMs = await this.#source.readModifiedTime?.((sample ?? file).path);
    if (exactMs === undefined) return undefined;
    const measured = sample && this.#measureOffset([{ ...sample, modifiedMs: exactMs }]);
    if (measured) return measured;
    // MDTM is in UTC by RFC 3659, but vsftpd applies its listing's zone to it. Only a difference proves that it is UTC.
    const listedMs = (sample ?? file).modifiedMs ?? 0;
    const isTimed = this.#getPrecision(listedMs) < DAY_MS;
    return isTimed && getZoneOffset(listedMs, exactMs) ? UTC : undefined;
  }

  /** Returns the offset of the newest sample, if most samples agree with it up to daylight saving time. */
  #measureOffset(samples: readonly TimeSample[]): OffsetRange | undefined {
    const offsets = samples.map(({ modifiedMs, lastModifiedMs }) => getZoneOffset(modifiedMs, lastModifiedMs));
    const newestIndex = offsets.findIndex((offset) => offset !== undefined);
    const [offsetMs, newest] = [offsets[newestIndex], samples[newestIndex]];
    if (offsetMs === undefined || !newest) return undefined;
    const agreeing = offsets.filter((offset) => offset !== undefined && Math.abs(offset - offsetMs) <= HOUR_MS);
    if (agreeing.length * 2 <= samples.length) return undefined;
    // Daylight saving time may have started or ended since the sample was modified.
    const marginMs = this.#startedAt - newest.lastModifiedMs > DAY_MS ? HOUR_MS : 0;
    const isStandardUtc = offsetMs === 0 && !this.#source.hasLocalTimes?.();
    return isStandardUtc ? UTC : { minMs: offsetMs - marginMs, maxMs: offsetMs + marginMs };
  }

  #compareWithStart(localMs: number, precisionMs: number, { minMs, maxMs }: OffsetRange): ChangeStatus {
    if (localMs - maxMs > this.#startedAt) return 'changed';
    return localMs + precisionMs - minMs > this.#startedAt ? 'unknown' : 'unchanged';
  }

  #getPrecision(listedMs: number): number {
    if (!this.#source.hasLocalTimes?.()) return 0;
    return [DAY_MS, MINUTE_MS].find((unitMs) => listedMs % unitMs === 0) ?? 0;
  }
}

/** Returns the UTC offset at which `localMs`, perhaps truncated to the minute, is `utcMs`; undefined if there is none. */
function getZoneOffset(localMs: number, utcMs: number): number | undefined {
  const offsetMs = Math.round((localMs - utcMs) / OFFSET_STEP_MS) * OFFSET_STEP_MS;
  const truncatedMs = utcMs + offsetMs - localMs;
  const isValid = offsetMs >= ANY_OFFSET.minMs && offsetMs <= ANY_OFFSET.maxMs;
  return isValid && truncatedMs >= 0 && truncatedMs < MINUTE_MS ? offsetMs : undefined;
}
